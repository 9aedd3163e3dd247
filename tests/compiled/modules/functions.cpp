// What each SDK must do, and then what only this one does.
#include <davy.hpp>
#include <numeric>

using Words = std::optional<std::vector<std::string_view>>;
using Bytes = std::span<const uint8_t>;

int64_t plus(int64_t a, int64_t b) { return a + b; }
DAVY_SCALAR(plus);

int answer() { return 42; }
DAVY_SCALAR(answer);

std::string shout(const std::string &text) { return text + "!"; }
DAVY_SCALAR(shout);

std::optional<int> half(int n) { return n % 2 == 0 ? std::optional(n / 2) : std::nullopt; }
DAVY_SCALAR(half);

double total(std::span<const double> values) {
    return std::accumulate(values.begin(), values.end(), 0.0);
}
DAVY_SCALAR(total);

std::string_view or_none(std::optional<std::string_view> text) { return text.value_or("none"); }
DAVY_SCALAR(or_none);

Words backwards(Words words) {
    if (words) std::ranges::reverse(*words);
    return words;
}
DAVY_SCALAR(backwards);

void words(davy::Rows<int, std::string_view> emit, std::string_view line) {
    int position = 0;
    for (size_t start = 0, end; start < line.size(); start = end + 1) {
        end = std::min(line.find(' ', start), line.size());
        if (end > start) emit(position++, line.substr(start, end - start));
    }
}
DAVY_ROWS(words, "position", "word");

void echo(davy::Rows<bool, int8_t, short, int, int64_t, float, double, davy::Date, davy::Timestamp,
                     std::string, Bytes>
              emit,
          bool a, int8_t b, short c, int d, int64_t e, float f, double g, davy::Date h,
          davy::Timestamp i, std::string j, Bytes k) {
    emit(a, b, c, d, e, f, g, h, i, j, k);
}
DAVY_ROWS(echo, "a", "b", "c", "d", "e", "f", "g", "h", "i", "j", "k");

struct Mean {
    double sum = 0, weight = 0;

    void update(double value, double by) { merge({value * by, by}); }
    void merge(const Mean &other) { sum += other.sum, weight += other.weight; }
    std::optional<double> finish() const {
        return weight != 0 ? std::optional(sum / weight) : std::nullopt;
    }
};
DAVY_AGGREGATE(weighted, Mean);

struct Lowest {
    int64_t low = 1000;

    void update(std::optional<int64_t> value) { merge({value.value_or(-1)}); }
    void merge(const Lowest &other) { low = std::min(low, other.low); }
    int64_t finish() const { return low; }
};
DAVY_AGGREGATE(lowest, Lowest);

struct Sorted {
    std::vector<std::string> all;

    auto fields() { return std::tie(all); }
    void update(std::string word) { all.push_back(std::move(word)); }
    void merge(const Sorted &other) { all.append_range(other.all); }
    std::vector<std::string> finish() {
        std::ranges::sort(all);
        return all;
    }
};
DAVY_AGGREGATE(sorted, Sorted);

using Nested = std::vector<std::optional<std::tuple<int, std::vector<std::optional<std::string>>>>>;

Nested nested(Nested rows) { return rows; }
DAVY_SCALAR(nested);

int third(std::vector<int> values) { return values.at(2); }
DAVY_SCALAR(third);

int parsed(std::string text) { return std::stoi(text); }
DAVY_SCALAR(parsed);

std::string hoard(int64_t size) { return std::string(size_t(size), 'x'); }
DAVY_SCALAR(hoard);
