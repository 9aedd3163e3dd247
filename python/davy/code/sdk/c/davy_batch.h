// Reads a batch of arguments and builds a column of results. davy.h and davy.hpp stand on this.
#ifndef DAVY_BATCH_H
#define DAVY_BATCH_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

// Ends the query with a message, formatted as by printf.
__attribute__((noreturn, format(printf, 1, 2))) void davy_fail(const char *format, ...);

// Memory that lasts until this row, or an aggregate's group, is done. Never NULL; never free it.
__attribute__((malloc, returns_nonnull)) void *davy_alloc(size_t size);

// What follows is for the SDK's own macros and templates.

#ifdef __wasm__
#define DAVY_EXPORT(name) __attribute__((export_name(name)))
#else
#define DAVY_EXPORT(name) __attribute__((visibility("default")))
#endif

typedef struct davy_column {
    const uint8_t *valid; // NULL if every row has a value.
    const int32_t *offsets;
    const char *data;
    struct davy_column *children; // An array's elements, or a struct's fields.
} davy_column;

typedef struct {
    char *data;
    size_t size, capacity;
} davy_buffer;

typedef struct davy_builder {
    enum { DAVY_FIXED, DAVY_BYTES, DAVY_ARRAY, DAVY_STRUCT } shape;
    size_t width;
    davy_buffer valid; // Ends at the latest NULL.
    davy_buffer offsets, data;
    struct davy_builder *children;
    size_t child_count;
} davy_builder;

typedef struct {
    size_t rows;
    const davy_column *arguments;
    davy_builder *result;
} davy_call;

// Opens the host's batch with the types of `declaration`, which must last as long as the module.
davy_call davy_begin(const char *declaration);
// The result, framed for the host.
const void *davy_end(void);

size_t davy_row_count(const davy_builder *builder);
void davy_put_null(davy_builder *builder);
void davy_grow(davy_buffer *buffer, size_t more);
void davy_free_scratch(void);
extern bool davy_has_scratch;

static inline bool davy_is_valid(const davy_column *column, size_t row) {
    return !column->valid || column->valid[row];
}

static inline size_t davy_start(const davy_column *column, size_t row) {
    return (size_t)column->offsets[row];
}

static inline size_t davy_length(const davy_column *column, size_t row) {
    return (size_t)(column->offsets[row + 1] - column->offsets[row]);
}

static inline void davy_append(davy_buffer *buffer, const void *bytes, size_t size) {
    size_t used = buffer->size;
    if (__builtin_expect(size > buffer->capacity - used, 0)) davy_grow(buffer, size);
    buffer->size = used + size;
    memcpy(buffer->data + used, bytes, size);
}

// WebAssembly's own copy is a call out of the sandbox, which costs more than a short string does.
static inline void davy_copy(char *to, const char *from, size_t size) {
    if (size > 16) {
        memcpy(to, from, size);
    } else if (size >= 8) {
        memcpy(to, from, 8);
        memcpy(to + size - 8, from + size - 8, 8);
    } else if (size >= 4) {
        memcpy(to, from, 4);
        memcpy(to + size - 4, from + size - 4, 4);
    } else if (size > 0) {
        to[0] = from[0];
        to[size / 2] = from[size / 2];
        to[size - 1] = from[size - 1];
    }
}

static inline void davy_put_offset(davy_builder *builder, size_t end) {
    int32_t offset = (int32_t)end;
    davy_append(&builder->offsets, &offset, sizeof offset);
}

static inline void davy_put_bytes(davy_builder *builder, const void *bytes, size_t size) {
    davy_buffer *data = &builder->data;
    size_t used = data->size;
    if (__builtin_expect(size > data->capacity - used, 0)) davy_grow(data, size);
    data->size = used + size;
    davy_copy(data->data + used, (const char *)bytes, size);
    davy_put_offset(builder, used + size);
}

// Makes an array of the elements that `builder->children` has had since the last one.
static inline void davy_end_array(davy_builder *builder) {
    davy_put_offset(builder, davy_row_count(builder->children));
}

static inline void davy_end_row(void) {
    if (davy_has_scratch) davy_free_scratch();
}

#ifdef __cplusplus
}
#endif

#endif
