// What each SDK must do.
#include <davy.h>

static int64_t plus(int64_t a, int64_t b) { return a + b; }
DAVY_SCALAR(plus, (bigint, bigint), bigint);

static int32_t answer(void) { return 42; }
DAVY_SCALAR(answer, (), int);

static davy_string shout(davy_string text) {
    char *loud = davy_alloc(text.size + 1);
    memcpy(loud, text.data, text.size);
    loud[text.size] = '!';
    return (davy_string){loud, text.size + 1};
}
DAVY_SCALAR(shout, (string), string);

static davy_optional_int half(int32_t n) { return (davy_optional_int){n % 2 == 0, n / 2}; }
DAVY_SCALAR(half, (int), optional(int));

static double total(davy_array_double values) {
    double sum = 0;
    for (size_t i = 0; i < values.size; i++) sum += values.data[i];
    return sum;
}
DAVY_SCALAR(total, (array(double)), double);

static davy_string or_none(davy_optional_string text) {
    return text.present ? text.value : (davy_string){"none", 4};
}
DAVY_SCALAR(or_none, (optional(string)), string);

static davy_optional_array_string backwards(davy_optional_array_string words) {
    size_t size = words.value.size;
    davy_string *turned = davy_alloc(size * sizeof *turned);
    for (size_t i = 0; i < size; i++) turned[i] = words.value.data[size - 1 - i];
    return (davy_optional_array_string){words.present, {turned, size}};
}
DAVY_SCALAR(backwards, (optional(array(string))), optional(array(string)));

static void words(davy_string line, void (*emit)(int32_t, davy_string)) {
    int32_t position = 0;
    for (size_t start = 0, end = 0; end <= line.size; end++) {
        if (end < line.size && line.data[end] != ' ') continue;
        if (end > start) emit(position++, (davy_string){line.data + start, end - start});
        start = end + 1;
    }
}
DAVY_ROWS(words, (string), (position, int), (word, string));

static void echo(bool a, int8_t b, int16_t c, int32_t d, int64_t e, float f, double g, int32_t h,
                 int64_t i, davy_string j, davy_binary k,
                 void (*emit)(bool, int8_t, int16_t, int32_t, int64_t, float, double, int32_t,
                              int64_t, davy_string, davy_binary)) {
    emit(a, b, c, d, e, f, g, h, i, j, k);
}
DAVY_ROWS(echo,
          (boolean, tinyint, smallint, int, bigint, float, double, date, timestamp, string, binary),
          (a, boolean), (b, tinyint), (c, smallint), (d, int), (e, bigint), (f, float), (g, double),
          (h, date), (i, timestamp), (j, string), (k, binary));

typedef struct {
    double sum, weight;
} mean;

static void weighted_init(mean *state) { (void)state; }
static void weighted_update(mean *state, double value, double weight) {
    state->sum += value * weight;
    state->weight += weight;
}
static void weighted_merge(mean *state, const mean *other) {
    state->sum += other->sum;
    state->weight += other->weight;
}
static davy_optional_double weighted_finish(const mean *state) {
    return (davy_optional_double){state->weight != 0, state->sum / state->weight};
}
DAVY_AGGREGATE(weighted, (double, double), optional(double), mean);

static void lowest_init(int64_t *low) { *low = 1000; }
static void lowest_merge(int64_t *low, const int64_t *other) {
    if (*other < *low) *low = *other;
}
static void lowest_update(int64_t *low, davy_optional_bigint given) {
    lowest_merge(low, &(int64_t){given.present ? given.value : -1});
}
static int64_t lowest_finish(const int64_t *low) { return *low; }
DAVY_AGGREGATE(lowest, (optional(bigint)), bigint, int64_t);
