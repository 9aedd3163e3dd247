// The types of Davy's SDK for C.
//
//     In a declaration                   In C
//     boolean                            bool
//     tinyint, smallint, int, bigint     int8_t, int16_t, int32_t, int64_t
//     float, double                      float, double
//     date, timestamp                    int32_t days, int64_t microseconds since 1970 in UTC
//     string, binary                     davy_string, davy_binary
//     array(T), for T above              davy_array_T: { const T *data; size_t size; }
//     optional(T), for T above           davy_optional_T: { bool present; T value; }
//     optional(array(T))                 davy_optional_array_T
//
// What an argument points to lasts until its function has returned and the result has been copied.
#ifndef DAVY_TYPES_H
#define DAVY_TYPES_H

#include "davy_batch.h"

// UTF-8, with no terminating zero.
typedef struct {
    const char *data;
    size_t size;
} davy_string;

typedef struct {
    const uint8_t *data;
    size_t size;
} davy_binary;

// The rest serves davy.h. Each type has a tag, such as `array_int`, which ends the names of its C
// type, its SQL type and its three functions.

#define DAVY_C(type) DAVY_JOIN(davy_, DAVY_TAG(type))
#define DAVY_HAS(type) DAVY_JOIN(davy_has_, DAVY_TAG(type))
#define DAVY_GET(type) DAVY_JOIN(davy_get_, DAVY_TAG(type))
#define DAVY_PUT(type) DAVY_JOIN(davy_put_, DAVY_TAG(type))
#define DAVY_SQL(type) DAVY_PASTE(DAVY_SQL_, type)
#define DAVY_TAG(type) DAVY_PASTE(DAVY_TAG_, type)
#define DAVY_JOIN(a, b) DAVY_PASTE(a, b)
#define DAVY_PASTE(a, b) a##b

#define DAVY_TAG_array(type) array_##type
#define DAVY_SQL_array(type) "array<" #type ">"
#define DAVY_TAG_optional(type) DAVY_OPTIONAL_TAG(DAVY_TAG_##type)
#define DAVY_SQL_optional(type) DAVY_SQL_##type
#define DAVY_OPTIONAL_TAG(tag) DAVY_OPTIONAL_PASTE(tag)
#define DAVY_OPTIONAL_PASTE(tag) optional_##tag

#define DAVY_TAG_boolean boolean
#define DAVY_SQL_boolean "boolean"
#define DAVY_TAG_tinyint tinyint
#define DAVY_SQL_tinyint "tinyint"
#define DAVY_TAG_smallint smallint
#define DAVY_SQL_smallint "smallint"
#define DAVY_TAG_int int
#define DAVY_SQL_int "int"
#define DAVY_TAG_bigint bigint
#define DAVY_SQL_bigint "bigint"
#define DAVY_TAG_float float
#define DAVY_SQL_float "float"
#define DAVY_TAG_double double
#define DAVY_SQL_double "double"
#define DAVY_TAG_date date
#define DAVY_SQL_date "date"
#define DAVY_TAG_timestamp timestamp
#define DAVY_SQL_timestamp "timestamp"
#define DAVY_TAG_string string
#define DAVY_SQL_string "string"
#define DAVY_TAG_binary binary
#define DAVY_SQL_binary "binary"

#define DAVY_DEFINE_FIXED(tag, T)                                                                 \
    typedef T davy_##tag;                                                                         \
    static inline T davy_get_##tag(const davy_column *column, size_t row) {                       \
        return ((const T *)column->data)[row];                                                    \
    }                                                                                             \
    static inline const T *davy_range_##tag(const davy_column *column, size_t start, size_t n) {  \
        (void)n;                                                                                  \
        return (const T *)column->data + start;                                                   \
    }                                                                                             \
    static inline void davy_put_##tag(davy_builder *builder, T value) {                           \
        davy_append(&builder->data, &value, sizeof value);                                        \
    }                                                                                             \
    DAVY_DEFINE_ARRAY(tag)

#define DAVY_DEFINE_BYTES(tag, Byte)                                                              \
    static inline davy_##tag davy_get_##tag(const davy_column *column, size_t row) {              \
        const Byte *data = (const Byte *)column->data + davy_start(column, row);                  \
        return (davy_##tag){data, davy_length(column, row)};                                      \
    }                                                                                             \
    static inline davy_##tag *davy_range_##tag(const davy_column *from, size_t start, size_t n) { \
        davy_##tag *values = davy_alloc(n * sizeof *values);                                      \
        for (size_t i = 0; i < n; i++) values[i] = davy_get_##tag(from, start + i);               \
        return values;                                                                            \
    }                                                                                             \
    static inline void davy_put_##tag(davy_builder *builder, davy_##tag value) {                  \
        davy_put_bytes(builder, value.data, value.size);                                          \
    }                                                                                             \
    DAVY_DEFINE_ARRAY(tag)

#define DAVY_DEFINE_ARRAY(tag)                                                                    \
    typedef struct {                                                                              \
        const davy_##tag *data;                                                                   \
        size_t size;                                                                              \
    } davy_array_##tag;                                                                           \
    static inline davy_array_##tag davy_get_array_##tag(const davy_column *column, size_t row) {  \
        size_t start = davy_start(column, row), size = davy_length(column, row);                  \
        const uint8_t *valid = column->children->valid;                                           \
        if (valid && memchr(valid + start, 0, size)) {                                            \
            davy_fail("an array holds a NULL, which a C array cannot; use array_compact");        \
        }                                                                                         \
        return (davy_array_##tag){davy_range_##tag(column->children, start, size), size};         \
    }                                                                                             \
    static inline void davy_put_array_##tag(davy_builder *builder, davy_array_##tag value) {      \
        for (size_t i = 0; i < value.size; i++) davy_put_##tag(builder->children, value.data[i]); \
        davy_end_array(builder);                                                                  \
    }                                                                                             \
    DAVY_DEFINE_OPTIONAL(tag)                                                                     \
    DAVY_DEFINE_OPTIONAL(array_##tag)

#define DAVY_DEFINE_OPTIONAL(tag)                                                                 \
    typedef struct {                                                                              \
        bool present;                                                                             \
        davy_##tag value;                                                                         \
    } davy_optional_##tag;                                                                        \
    static inline bool davy_has_##tag(const davy_column *column, size_t row) {                    \
        return davy_is_valid(column, row);                                                        \
    }                                                                                             \
    static inline bool davy_has_optional_##tag(const davy_column *column, size_t row) {           \
        return (void)column, (void)row, true;                                                     \
    }                                                                                             \
    static inline davy_optional_##tag davy_get_optional_##tag(const davy_column *column,          \
                                                              size_t row) {                       \
        if (!davy_is_valid(column, row)) return (davy_optional_##tag){.present = false};          \
        return (davy_optional_##tag){true, davy_get_##tag(column, row)};                          \
    }                                                                                             \
    static inline void davy_put_optional_##tag(davy_builder *builder, davy_optional_##tag given) { \
        if (given.present) davy_put_##tag(builder, given.value);                                  \
        else davy_put_null(builder);                                                              \
    }

DAVY_DEFINE_FIXED(boolean, bool)
DAVY_DEFINE_FIXED(tinyint, int8_t)
DAVY_DEFINE_FIXED(smallint, int16_t)
DAVY_DEFINE_FIXED(int, int32_t)
DAVY_DEFINE_FIXED(bigint, int64_t)
DAVY_DEFINE_FIXED(float, float)
DAVY_DEFINE_FIXED(double, double)
DAVY_DEFINE_FIXED(date, int32_t)
DAVY_DEFINE_FIXED(timestamp, int64_t)
DAVY_DEFINE_BYTES(string, char)
DAVY_DEFINE_BYTES(binary, uint8_t)

#endif
