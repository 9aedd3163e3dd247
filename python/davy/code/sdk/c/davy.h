// Davy's SDK for C. Write a function, declare its SQL types, and build with `davy code build`.
//
//     static int64_t plus(int64_t a, int64_t b) { return a + b; }
//     DAVY_SCALAR(plus, (bigint, bigint), bigint);
//
// The compiler checks each function against its declaration. davy_types.h lists the types, and
// davy_batch.h has davy_fail and davy_alloc. A function takes at most 12 arguments.
#ifndef DAVY_H
#define DAVY_H

#include "davy_types.h"

// RESULT name(ARGUMENT...). A NULL in an argument that is not optional makes the result NULL.
#define DAVY_SCALAR(name, types, result_type)                                                     \
    DAVY_CHECK(name, DAVY_C(result_type) (*)(DAVY_PARAMETERS types));                             \
    DAVY_ENTRY(scalar, name, DAVY_LIST(DAVY_SQL_AT, types), DAVY_SQL(result_type)) {              \
        const davy_column *davy_in = davy_this.arguments;                                         \
        (void)davy_in;                                                                            \
        for (size_t davy_row = 0; davy_row < davy_this.rows; davy_row++, davy_end_row()) {        \
            if (true DAVY_LIST(DAVY_HAS_AT, types)) {                                             \
                DAVY_PUT(result_type)(davy_this.result, name(DAVY_LIST(DAVY_GET_AT, types)));     \
            } else {                                                                              \
                davy_put_null(davy_this.result);                                                  \
            }                                                                                     \
        }                                                                                         \
    }                                                                                             \
    DAVY_SEMICOLON

// void name(ARGUMENT..., void (*emit)(COLUMN...)), where each call of `emit` gives a row.
//
//     DAVY_ROWS(words, (string), (position, int), (word, string));
//
// A NULL in an argument that is not optional gives no rows.
#define DAVY_ROWS(name, types, ...)                                                               \
    DAVY_CHECK(name, void (*)(DAVY_LIST(DAVY_C_THEN, types)                                       \
                                  void (*)(DAVY_EACH(DAVY_COLUMN_PARAMETER, __VA_ARGS__))));      \
    static davy_builder *davy_columns_##name;                                                     \
    static inline void davy_emit_##name(DAVY_EACH(DAVY_COLUMN_PARAMETER, __VA_ARGS__)) {          \
        davy_builder *davy_out = davy_columns_##name;                                             \
        DAVY_EACH(DAVY_COLUMN_PUT, __VA_ARGS__)                                                   \
    }                                                                                             \
    DAVY_ENTRY(rows, name, DAVY_LIST(DAVY_SQL_AT, types),                                         \
               "array<struct<" DAVY_EACH(DAVY_COLUMN_SQL, __VA_ARGS__) ">>") {                    \
        const davy_column *davy_in = davy_this.arguments;                                         \
        (void)davy_in;                                                                            \
        davy_columns_##name = davy_this.result->children->children;                               \
        for (size_t davy_row = 0; davy_row < davy_this.rows; davy_row++, davy_end_row()) {        \
            if (true DAVY_LIST(DAVY_HAS_AT, types)) {                                             \
                name(DAVY_LIST(DAVY_GET_THEN, types) davy_emit_##name);                           \
            }                                                                                     \
            davy_end_array(davy_this.result);                                                     \
        }                                                                                         \
    }                                                                                             \
    DAVY_SEMICOLON

// Four functions over a STATE, which travels between enclaves as its bytes and so holds no pointer:
//
//     void name_init(STATE *)                    is given zeros
//     void name_update(STATE *, ARGUMENT...)     skips a NULL in an argument that is not optional
//     void name_merge(STATE *, const STATE *)
//     RESULT name_finish(const STATE *)
#define DAVY_AGGREGATE(name, types, result_type, State)                                           \
    DAVY_CHECK(name##_init, void (*)(State *));                                                   \
    DAVY_CHECK(name##_update, void (*)(State *, DAVY_LIST(DAVY_C_AT, types)));                    \
    DAVY_CHECK(name##_merge, void (*)(State *, const State *));                                   \
    DAVY_CHECK(name##_finish, DAVY_C(result_type) (*)(const State *));                            \
    DAVY_ENTRY(combine, name, DAVY_LIST(DAVY_ARRAY_SQL_AT, types), "binary") {                    \
        const davy_column davy_in[] = {DAVY_LIST(DAVY_ELEMENTS_AT, types)};                       \
        DAVY_FOLD(name, State, if (true DAVY_LIST(DAVY_HAS_AT, types)) {                          \
            name##_update(&davy_state, DAVY_LIST(DAVY_GET_AT, types));                            \
        })                                                                                        \
    }                                                                                             \
    DAVY_ENTRY(merge, name, "array<binary>", "binary") {                                          \
        const davy_column *davy_in = davy_this.arguments->children;                               \
        DAVY_FOLD(name, State, if (davy_is_valid(davy_in, davy_row)) {                            \
            State davy_other;                                                                     \
            memcpy(&davy_other, davy_get_binary(davy_in, davy_row).data, sizeof davy_other);      \
            name##_merge(&davy_state, &davy_other);                                               \
        })                                                                                        \
    }                                                                                             \
    DAVY_ENTRY(finish, name, "binary", DAVY_SQL(result_type)) {                                   \
        for (size_t davy_row = 0; davy_row < davy_this.rows; davy_row++, davy_end_row()) {        \
            if (davy_is_valid(davy_this.arguments, davy_row)) {                                   \
                State davy_state;                                                                 \
                davy_binary davy_bytes = davy_get_binary(davy_this.arguments, davy_row);          \
                memcpy(&davy_state, davy_bytes.data, sizeof davy_state);                          \
                DAVY_PUT(result_type)(davy_this.result, name##_finish(&davy_state));              \
            } else {                                                                              \
                davy_put_null(davy_this.result);                                                  \
            }                                                                                     \
        }                                                                                         \
    }                                                                                             \
    DAVY_SEMICOLON

// The rest serves the three macros above.

#define DAVY_CHECK(function, ...)                                                                 \
    _Static_assert(_Generic(&function, __VA_ARGS__: 1, default: 0),                               \
                   "the C types of " #function " are not those of its declaration")
#define DAVY_SEMICOLON _Static_assert(1, "")

// An export, whose body follows and has the call as `davy_this`.
#define DAVY_ENTRY(role, name, arguments, result)                                                 \
    DAVY_DECLARED(role##_##name, "davy " #role " " #name "(" arguments ") " result)
#define DAVY_DECLARED(symbol, declaration)                                                        \
    static inline void davy_body_##symbol(davy_call);                                             \
    DAVY_EXPORT(declaration) const void *davy_##symbol(void) {                                    \
        davy_body_##symbol(davy_begin(declaration));                                              \
        return davy_end();                                                                        \
    }                                                                                             \
    static inline void davy_body_##symbol(davy_call davy_this)

// For each group: a new state, the given step for each of its rows, and the state as the result.
#define DAVY_FOLD(name, State, ...)                                                               \
    for (size_t davy_group = 0; davy_group < davy_this.rows; davy_group++, davy_end_row()) {      \
        State davy_state;                                                                         \
        memset(&davy_state, 0, sizeof davy_state);                                                \
        name##_init(&davy_state);                                                                 \
        size_t davy_row = davy_start(davy_this.arguments, davy_group);                            \
        for (size_t davy_stop = davy_start(davy_this.arguments, davy_group + 1);                  \
             davy_row < davy_stop; davy_row++) {                                                  \
            __VA_ARGS__                                                                           \
        }                                                                                         \
        davy_put_bytes(davy_this.result, &davy_state, sizeof davy_state);                         \
    }

// Each of these takes a place in a list, the separator that goes before it, and its item.
#define DAVY_C_AT(i, before, type) before##_C() DAVY_C(type)
#define DAVY_C_THEN(i, before, type) DAVY_C(type),
#define DAVY_SQL_AT(i, before, type) before##_SQL DAVY_SQL(type)
#define DAVY_ARRAY_SQL_AT(i, before, type) before##_SQL "array<" DAVY_SQL(type) ">"
#define DAVY_HAS_AT(i, before, type) &&DAVY_HAS(type)(&davy_in[i], davy_row)
#define DAVY_GET_AT(i, before, type) before##_C() DAVY_GET(type)(&davy_in[i], davy_row)
#define DAVY_GET_THEN(i, before, type) DAVY_GET(type)(&davy_in[i], davy_row),
#define DAVY_ELEMENTS_AT(i, before, type) *davy_this.arguments[i].children,
#define DAVY_COLUMN_PARAMETER(i, before, column) before##_C() DAVY_C(DAVY_SECOND column) davy_##i
#define DAVY_COLUMN_PUT(i, before, column) DAVY_PUT(DAVY_SECOND column)(&davy_out[i], davy_##i);
#define DAVY_COLUMN_SQL(i, before, column) before##_SQL DAVY_FIELD column
#define DAVY_FIELD(name, type) "`" #name "`:" DAVY_SQL(type)
#define DAVY_SECOND(name, type) type
#define DAVY_FIRST_C()
#define DAVY_FIRST_SQL
#define DAVY_LATER_C() ,
#define DAVY_LATER_SQL ","

#define DAVY_PARAMETERS(...) DAVY_OR_VOID##__VA_OPT__(_NOT) DAVY_EACH(DAVY_C_AT, __VA_ARGS__)
#define DAVY_OR_VOID void
#define DAVY_OR_VOID_NOT

#define DAVY_LIST(f, list) DAVY_EACH(f, DAVY_OPEN list)
#define DAVY_OPEN(...) __VA_ARGS__
#define DAVY_EACH(f, ...) __VA_OPT__(DAVY_EACH_0(f, __VA_ARGS__))
#define DAVY_EACH_0(f, x, ...) f(0, DAVY_FIRST, x) __VA_OPT__(DAVY_EACH_1(f, __VA_ARGS__))
#define DAVY_EACH_1(f, x, ...) f(1, DAVY_LATER, x) __VA_OPT__(DAVY_EACH_2(f, __VA_ARGS__))
#define DAVY_EACH_2(f, x, ...) f(2, DAVY_LATER, x) __VA_OPT__(DAVY_EACH_3(f, __VA_ARGS__))
#define DAVY_EACH_3(f, x, ...) f(3, DAVY_LATER, x) __VA_OPT__(DAVY_EACH_4(f, __VA_ARGS__))
#define DAVY_EACH_4(f, x, ...) f(4, DAVY_LATER, x) __VA_OPT__(DAVY_EACH_5(f, __VA_ARGS__))
#define DAVY_EACH_5(f, x, ...) f(5, DAVY_LATER, x) __VA_OPT__(DAVY_EACH_6(f, __VA_ARGS__))
#define DAVY_EACH_6(f, x, ...) f(6, DAVY_LATER, x) __VA_OPT__(DAVY_EACH_7(f, __VA_ARGS__))
#define DAVY_EACH_7(f, x, ...) f(7, DAVY_LATER, x) __VA_OPT__(DAVY_EACH_8(f, __VA_ARGS__))
#define DAVY_EACH_8(f, x, ...) f(8, DAVY_LATER, x) __VA_OPT__(DAVY_EACH_9(f, __VA_ARGS__))
#define DAVY_EACH_9(f, x, ...) f(9, DAVY_LATER, x) __VA_OPT__(DAVY_EACH_10(f, __VA_ARGS__))
#define DAVY_EACH_10(f, x, ...) f(10, DAVY_LATER, x) __VA_OPT__(DAVY_EACH_11(f, __VA_ARGS__))
#define DAVY_EACH_11(f, x) f(11, DAVY_LATER, x)

#endif
