// Davy's SDK for C++. Write a function, declare it, and build with `davy code build`.
//
//     int64_t plus(int64_t a, int64_t b) { return a + b; }
//     DAVY_SCALAR(plus);
//
// The SQL types follow from the C++ types, which davy_types.hpp lists. There are no exceptions:
// end a query with davy_fail.
#pragma once

#include <algorithm>
#include <array>

#include "davy_types.hpp"

// RESULT name(ARGUMENT...). A NULL in an argument that is not optional makes the result NULL.
#define DAVY_SCALAR(name) DAVY_ENTRY(scalar, name, davy::detail::Scalar<name>, )

// void name(davy::Rows<COLUMN...> emit, ARGUMENT...), and then a name for each column:
//
//     DAVY_ROWS(words, "position", "word");
//
// A NULL in an argument that is not optional gives no rows.
#define DAVY_ROWS(name, ...) DAVY_ENTRY(rows, name, davy::detail::Many<name>, __VA_ARGS__)

// A class whose default value is the initial state, with these methods:
//
//     void update(ARGUMENT...)      skips a NULL in an argument that is not optional
//     void merge(const State &)
//     RESULT finish() const
//     auto fields()                 gives std::tie of the members
//
// Without `fields` the state travels between enclaves as its bytes, and so must hold no pointer.
#define DAVY_AGGREGATE(name, State)                                                               \
    DAVY_ENTRY(combine, name, davy::detail::Combine<State>, );                                    \
    DAVY_ENTRY(merge, name, davy::detail::Merge<State>, );                                        \
    DAVY_ENTRY(finish, name, davy::detail::Finish<State>, )

// An export's name must be a literal, so `davy code build` renames this one to its declaration.
#define DAVY_ENTRY(role, name, Entry, ...)                                                        \
    extern "C" DAVY_EXPORT("davy_" #role "_" #name) const void *davy_##role##_##name() {          \
        static constexpr auto declaration = davy::detail::freeze(                                 \
            [] { return "davy " #role " " #name + Entry::signature(__VA_ARGS__); });              \
        Entry::run(davy_begin(declaration.data()));                                               \
        return davy_end();                                                                        \
    }                                                                                             \
    static_assert(true)

namespace davy {

// Each call gives a row.
template <class... Columns> class Rows {
  public:
    explicit Rows(davy_builder *row) : row_(row) {}

    void operator()(const Columns &...values) const {
        detail::Type<std::tuple<Columns...>>::put(*row_, std::tie(values...));
    }

  private:
    davy_builder *row_;
};

namespace detail {

template <class T> using Plain = std::remove_cvref_t<T>;

consteval auto freeze(auto text) {
    std::array<char, text().size() + 1> frozen{};
    std::ranges::copy(text(), frozen.begin());
    return frozen;
}

template <class... T> struct Arguments {
    static constexpr std::string sql(const char *open = "", const char *close = "") {
        return "(" + join({open + Type<T>::sql() + close...}) + ") ";
    }

    // Calls `f` with a row's values, unless one is a NULL that it cannot take.
    static bool apply(auto &&f, const davy_column *columns, size_t row) {
        return with_places<sizeof...(T)>([&]<size_t... I> {
            if (!(has<T>(columns[I], row) && ...)) return false;
            f(Type<T>::get(columns[I], row)...);
            return true;
        });
    }

    static std::array<davy_column, sizeof...(T)> elements(const davy_column *arrays) {
        return with_places<sizeof...(T)>(
            [&]<size_t... I> { return std::array{*arrays[I].children...}; });
    }
};

// Only the types of these are used.
template <class R, class... A> Arguments<Plain<A>...> arguments_of(R (*)(A...));
template <class R, class... A> Plain<R> result_of(R (*)(A...));
template <class S, class... A> Arguments<Plain<A>...> arguments_of(void (S::*)(A...));
template <class... C, class... A> Arguments<Plain<A>...> after_rows(void (*)(Rows<C...>, A...));
template <class... C, class... A> Rows<C...> rows_of(void (*)(Rows<C...>, A...));
template <class... T> std::tuple<T...> values_of(std::tuple<T &...>);

template <auto f> struct Scalar {
    using In = decltype(arguments_of(f));
    using Out = Type<decltype(result_of(f))>;

    static constexpr std::string signature() { return In::sql() + Out::sql(); }

    static void run(davy_call call) {
        auto give = [&](auto &&...values) { Out::put(*call.result, f(std::move(values)...)); };
        for (size_t row = 0; row < call.rows; row++, davy_end_row()) {
            if (!In::apply(give, call.arguments, row)) davy_put_null(call.result);
        }
    }
};

template <auto f, class = decltype(rows_of(f))> struct Many;
template <auto f, class... Columns> struct Many<f, Rows<Columns...>> {
    using In = decltype(after_rows(f));

    static constexpr std::string signature(auto... names) {
        static_assert(sizeof...(names) == sizeof...(Columns), "give one name for each column");
        return In::sql() + "array<" + struct_sql<Columns...>({names...}) + ">";
    }

    static void run(davy_call call) {
        Rows<Columns...> emit(call.result->children);
        auto give = [&](auto &&...values) { f(emit, std::move(values)...); };
        for (size_t row = 0; row < call.rows; row++, davy_end_row()) {
            In::apply(give, call.arguments, row);
            davy_end_array(call.result);
        }
    }
};

template <class S> struct State {
    static_assert(std::is_trivially_copyable_v<S>, "this state needs a method `fields`");

    static constexpr std::string sql() { return "binary"; }
    static S get(const davy_column &column, size_t row) {
        S state;
        memcpy(static_cast<void *>(&state), column.data + davy_start(&column, row), sizeof state);
        return state;
    }
    static void put(davy_builder &out, S &state) { davy_put_bytes(&out, &state, sizeof state); }
};

template <class S>
    requires requires(S state) { state.fields(); }
struct State<S> {
    using Fields = Type<decltype(values_of(S().fields()))>;

    static constexpr std::string sql() { return Fields::sql(); }
    static S get(const davy_column &column, size_t row) {
        S state{};
        state.fields() = Fields::get(column, row);
        return state;
    }
    static void put(davy_builder &out, S &state) { Fields::put(out, state.fields()); }
};

// For each group: a new state, `step` for each of its rows, and the state as the result.
template <class S> void fold(davy_call call, auto step) {
    for (size_t group = 0; group < call.rows; group++, davy_end_row()) {
        S state{};
        size_t end = davy_start(call.arguments, group + 1);
        for (size_t row = davy_start(call.arguments, group); row < end; row++) step(state, row);
        State<S>::put(*call.result, state);
    }
}

template <class S> struct Combine {
    using In = decltype(arguments_of(&S::update));

    static constexpr std::string signature() { return In::sql("array<", ">") + State<S>::sql(); }

    static void run(davy_call call) {
        fold<S>(call, [columns = In::elements(call.arguments)](S &state, size_t row) {
            auto update = [&](auto &&...values) { state.update(std::move(values)...); };
            In::apply(update, columns.data(), row);
        });
    }
};

template <class S> struct Merge {
    static constexpr std::string signature() {
        return "(array<" + State<S>::sql() + ">) " + State<S>::sql();
    }

    static void run(davy_call call) {
        fold<S>(call, [states = call.arguments->children](S &state, size_t row) {
            if (davy_is_valid(states, row)) state.merge(State<S>::get(*states, row));
        });
    }
};

template <class S> struct Finish {
    using Out = Type<Plain<decltype(S().finish())>>;

    static constexpr std::string signature() { return "(" + State<S>::sql() + ") " + Out::sql(); }

    static void run(davy_call call) {
        for (size_t row = 0; row < call.rows; row++, davy_end_row()) {
            if (davy_is_valid(call.arguments, row)) {
                Out::put(*call.result, State<S>::get(*call.arguments, row).finish());
            } else {
                davy_put_null(call.result);
            }
        }
    }
};

} // namespace detail
} // namespace davy
