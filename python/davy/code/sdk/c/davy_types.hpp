// The types of Davy's SDK for C++.
//
//     In SQL                             In C++
//     boolean                            bool
//     tinyint, smallint, int, bigint     the signed integers of 8, 16, 32 and 64 bits
//     float, double                      float, double
//     date, timestamp                    davy::Date, davy::Timestamp
//     string                             std::string_view, std::string
//     binary                             std::span<const uint8_t>, std::vector<uint8_t>
//     array<T>                           std::vector<T>, and std::span<const T> of numbers
//     struct<col1: A, col2: B>           std::tuple<A, B>
//     T or NULL                          std::optional<T>
//
// What a view points to lasts until its function has returned and the result has been copied.
#pragma once

#include <bit>
#include <chrono>
#include <concepts>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "davy_batch.h"

namespace davy {

using Date = std::chrono::sys_days;
using Timestamp = std::chrono::sys_time<std::chrono::microseconds>;

namespace detail {

// A type's `sql()`, and how to `get` and `put` a value that is not NULL.
template <class T> struct Type {
    static_assert(false, "this type has no SQL type; davy_types.hpp lists those that do");
};

template <class T> constexpr bool is_optional = false;
template <class T> constexpr bool is_optional<std::optional<T>> = true;

template <class T> bool has(const davy_column &column, size_t row) {
    return is_optional<T> || davy_is_valid(&column, row);
}

// An element or a field.
template <class T> T get_inner(const davy_column &column, size_t row) {
    if (!has<T>(column, row)) davy_fail("an array or a struct holds a NULL; use std::optional");
    return Type<T>::get(column, row);
}

// Calls `f` with each place in a pack of `count`, as template arguments.
template <size_t count> constexpr decltype(auto) with_places(auto &&f) {
    return [&]<size_t... I>(std::index_sequence<I...>) -> decltype(auto) {
        return f.template operator()<I...>();
    }(std::make_index_sequence<count>());
}

constexpr std::string join(std::initializer_list<std::string> parts) {
    std::string text;
    for (const std::string &part : parts) text += (text.empty() ? "" : ",") + part;
    return text;
}

// The names are those given, or else Spark's for a struct of unnamed values.
template <class... T>
constexpr std::string struct_sql(std::initializer_list<std::string_view> names = {}) {
    auto name = [&](size_t place) {
        if (names.size() > 0) return std::string(names.begin()[place]);
        std::string digits;
        for (size_t n = place + 1; n > 0; n /= 10) digits = char('0' + n % 10) + digits;
        return "col" + digits;
    };
    return with_places<sizeof...(T)>([&]<size_t... I> {
        return "struct<" + join({"`" + name(I) + "`:" + Type<T>::sql()...}) + ">";
    });
}

template <class T>
concept Number = std::same_as<T, bool> || std::same_as<T, float> || std::same_as<T, double> ||
                 (std::signed_integral<T> && sizeof(T) <= 8 && !std::same_as<T, char>);

template <Number T> struct Type<T> {
    static constexpr std::string sql() {
        if (std::same_as<T, bool>) return "boolean";
        if (std::floating_point<T>) return sizeof(T) == 4 ? "float" : "double";
        const char *integers[] = {"tinyint", "smallint", "int", "bigint"};
        return integers[std::countr_zero(sizeof(T))];
    }
    static T get(const davy_column &column, size_t row) {
        return reinterpret_cast<const T *>(column.data)[row];
    }
    static void put(davy_builder &out, T value) { davy_append(&out.data, &value, sizeof value); }
};

template <class T>
    requires std::same_as<T, Date> || std::same_as<T, Timestamp>
struct Type<T> {
    using Ticks = std::conditional_t<std::same_as<T, Date>, int32_t, int64_t>;
    static constexpr std::string sql() { return std::same_as<T, Date> ? "date" : "timestamp"; }
    static T get(const davy_column &column, size_t row) {
        return T(typename T::duration(Type<Ticks>::get(column, row)));
    }
    static void put(davy_builder &out, T value) {
        Type<Ticks>::put(out, Ticks(value.time_since_epoch().count()));
    }
};

template <class T> struct Bytes {
    using Byte = typename T::value_type;
    static constexpr std::string sql() { return std::same_as<Byte, char> ? "string" : "binary"; }
    static T get(const davy_column &column, size_t row) {
        auto *start = reinterpret_cast<const Byte *>(column.data) + davy_start(&column, row);
        return T(start, start + davy_length(&column, row));
    }
    static void put(davy_builder &out, const T &value) {
        davy_put_bytes(&out, value.data(), value.size());
    }
};

template <> struct Type<std::string_view> : Bytes<std::string_view> {};
template <> struct Type<std::string> : Bytes<std::string> {};
template <> struct Type<std::span<const uint8_t>> : Bytes<std::span<const uint8_t>> {};
template <> struct Type<std::vector<uint8_t>> : Bytes<std::vector<uint8_t>> {};

template <class T> struct Type<std::vector<T>> {
    static constexpr std::string sql() { return "array<" + Type<T>::sql() + ">"; }
    static std::vector<T> get(const davy_column &column, size_t row) {
        size_t start = davy_start(&column, row), size = davy_length(&column, row);
        std::vector<T> values;
        values.reserve(size);
        for (size_t i = 0; i < size; i++) {
            values.push_back(get_inner<T>(*column.children, start + i));
        }
        return values;
    }
    static void put(davy_builder &out, const auto &values) {
        for (const auto &value : values) Type<T>::put(*out.children, value);
        davy_end_array(&out);
    }
};

template <Number T> struct Type<std::span<const T>> : Type<std::vector<T>> {
    static std::span<const T> get(const davy_column &column, size_t row) {
        size_t start = davy_start(&column, row), size = davy_length(&column, row);
        const davy_column &elements = *column.children;
        for (size_t i = 0; elements.valid && i < size; i++) get_inner<T>(elements, start + i);
        return {reinterpret_cast<const T *>(elements.data) + start, size};
    }
};

template <class T> struct Type<std::optional<T>> {
    static constexpr std::string sql() { return Type<T>::sql(); }
    static std::optional<T> get(const davy_column &column, size_t row) {
        if (!davy_is_valid(&column, row)) return std::nullopt;
        return Type<T>::get(column, row);
    }
    static void put(davy_builder &out, const std::optional<T> &value) {
        value ? Type<T>::put(out, *value) : davy_put_null(&out);
    }
};

template <class... T> struct Type<std::tuple<T...>> {
    static_assert(sizeof...(T) > 0, "a struct needs a field");
    static constexpr std::string sql() { return struct_sql<T...>(); }
    static std::tuple<T...> get(const davy_column &column, size_t row) {
        return with_places<sizeof...(T)>([&]<size_t... I> {
            return std::tuple<T...>(get_inner<T>(column.children[I], row)...);
        });
    }
    static void put(davy_builder &out, const auto &fields) {
        with_places<sizeof...(T)>(
            [&]<size_t... I> { (Type<T>::put(out.children[I], std::get<I>(fields)), ...); });
    }
};

} // namespace detail
} // namespace davy
