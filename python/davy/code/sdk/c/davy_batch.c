// The state of a C or C++ module: its input, its result and the scratch memory of a row.
#include "davy_batch.h"

#include <stdlib.h>

typedef struct scratch {
    struct scratch *next;
    max_align_t data[];
} scratch;

static davy_buffer input, output;
static scratch *row_scratch;
bool davy_has_scratch;

// Calls of one function follow each other, so its builders keep their capacity between batches.
static const char *prepared;
static davy_builder signature, result;
static davy_column arguments;

static void *allocate(void *old, size_t size) {
    void *memory = realloc(old, size);
    if (!memory) davy_fail("out of memory: cannot allocate %zu bytes", size);
    return memory;
}

void davy_grow(davy_buffer *buffer, size_t more) {
    // Offsets are 32-bit and signed.
    if (more > INT32_MAX - buffer->size) davy_fail("a batch of results is larger than 2 GiB");
    size_t needed = buffer->size + more, doubled = 2 * buffer->capacity;
    buffer->capacity = needed < doubled && doubled <= INT32_MAX ? doubled : needed;
    buffer->data = allocate(buffer->data, buffer->capacity);
}

static void fill(davy_buffer *buffer, int byte, size_t size) {
    if (size == 0) return;
    if (size > buffer->capacity - buffer->size) davy_grow(buffer, size);
    memset(buffer->data + buffer->size, byte, size);
    buffer->size += size;
}

void *davy_alloc(size_t size) {
    if (size > INT32_MAX) davy_fail("out of memory: cannot allocate %zu bytes", size);
    scratch *block = allocate(NULL, sizeof *block + size);
    block->next = row_scratch;
    row_scratch = block;
    davy_has_scratch = true;
    return block->data;
}

void davy_free_scratch(void) {
    for (scratch *next; row_scratch; row_scratch = next) {
        next = row_scratch->next;
        free(row_scratch);
    }
    davy_has_scratch = false;
}

size_t davy_row_count(const davy_builder *builder) {
    while (builder->shape == DAVY_STRUCT) builder = builder->children;
    if (builder->shape == DAVY_FIXED) return builder->data.size / builder->width;
    return builder->offsets.size / sizeof(int32_t) - 1;
}

void davy_put_null(davy_builder *builder) {
    fill(&builder->valid, 1, davy_row_count(builder) - builder->valid.size);
    fill(&builder->valid, 0, 1);
    switch (builder->shape) {
    case DAVY_FIXED: fill(&builder->data, 0, builder->width); break;
    case DAVY_BYTES: davy_put_offset(builder, builder->data.size); break;
    case DAVY_ARRAY: davy_end_array(builder); break;
    case DAVY_STRUCT:
        for (size_t i = 0; i < builder->child_count; i++) davy_put_null(&builder->children[i]);
    }
}

static bool skip(const char **text, const char *word) {
    bool found = strncmp(*text, word, strlen(word)) == 0;
    if (found) *text += strlen(word);
    return found;
}

static void parse_type(const char **text, davy_builder *type);

// The types up to `close`, each of which may follow a `name`: in backticks.
static void parse_children(const char **text, const char *close, davy_builder *parent) {
    while (!skip(text, close)) {
        skip(text, ",");
        if (skip(text, "`")) *text = strstr(*text, "`:") + 2;
        size_t size = (parent->child_count + 1) * sizeof *parent;
        parent->children = allocate(parent->children, size);
        parse_type(text, &parent->children[parent->child_count++]);
    }
}

static void parse_type(const char **text, davy_builder *type) {
    static const struct {
        const char *name;
        size_t width;
    } fixed[] = {{"boolean", 1}, {"tinyint", 1}, {"smallint", 2}, {"int", 4},      {"bigint", 8},
                 {"float", 4},   {"double", 8},  {"date", 4},     {"timestamp", 8}};

    *type = (davy_builder){.shape = DAVY_FIXED};
    for (size_t i = 0; i < sizeof fixed / sizeof *fixed; i++) {
        type->width = fixed[i].width;
        if (skip(text, fixed[i].name)) return;
    }
    if (skip(text, "string") || skip(text, "binary")) {
        type->shape = DAVY_BYTES;
        return;
    }
    type->shape = skip(text, "array<") ? DAVY_ARRAY : DAVY_STRUCT;
    if (type->shape == DAVY_STRUCT && !skip(text, "struct<")) davy_fail("unknown type: %s", *text);
    parse_children(text, ">", type);
}

static void release(davy_builder *type, davy_column *column) {
    for (size_t i = 0; i < type->child_count; i++) {
        release(&type->children[i], column && column->children ? &column->children[i] : NULL);
    }
    if (column) free(column->children);
    free(type->children);
    free(type->valid.data);
    free(type->offsets.data);
    free(type->data.data);
}

static void prepare(const char *declaration) {
    release(&signature, &arguments);
    release(&result, NULL);
    signature = (davy_builder){.shape = DAVY_STRUCT};
    arguments = (davy_column){0};
    const char *text = strchr(declaration, '(') + 1;
    parse_children(&text, ") ", &signature);
    parse_type(&text, &result);
    prepared = declaration;
}

static bool has_offsets(const davy_builder *type) {
    return type->shape == DAVY_BYTES || type->shape == DAVY_ARRAY;
}

static bool has_data(const davy_builder *type) {
    return type->shape == DAVY_BYTES || type->shape == DAVY_FIXED;
}

static const void *read_buffer(const char **cursor) {
    size_t size = (size_t)*(const uint64_t *)*cursor;
    const char *bytes = *cursor + 8;
    *cursor = bytes + (size + 7) / 8 * 8;
    return bytes;
}

static void read_children(const char **cursor, const davy_builder *parent, davy_column *columns) {
    if (parent->child_count && !columns->children) {
        size_t size = parent->child_count * sizeof *columns;
        columns->children = memset(allocate(NULL, size), 0, size);
    }
    for (size_t i = 0; i < parent->child_count; i++) {
        const davy_builder *type = &parent->children[i];
        davy_column *column = &columns->children[i];
        column->valid = read_buffer(cursor);
        if ((const char *)column->valid == *cursor) column->valid = NULL;
        if (has_offsets(type)) column->offsets = read_buffer(cursor);
        if (has_data(type)) column->data = read_buffer(cursor);
        read_children(cursor, type, column);
    }
}

static void clear(davy_builder *builder) {
    builder->valid.size = builder->offsets.size = builder->data.size = 0;
    if (has_offsets(builder)) davy_put_offset(builder, 0);
    for (size_t i = 0; i < builder->child_count; i++) clear(&builder->children[i]);
}

DAVY_EXPORT("davy_input") void *davy_input(uint32_t size) {
    if (size > input.capacity) davy_grow(&input, size);
    return input.data;
}

davy_call davy_begin(const char *declaration) {
    if (declaration != prepared) prepare(declaration);
    const char *cursor = input.data + 8;
    read_children(&cursor, &signature, &arguments);
    clear(&result);
    return (davy_call){(size_t)*(const uint64_t *)input.data, arguments.children, &result};
}

static void write_count(uint64_t count) { davy_append(&output, &count, sizeof count); }

static void write_buffer(const davy_buffer *buffer) {
    write_count(buffer->size);
    if (buffer->size) davy_append(&output, buffer->data, buffer->size);
    fill(&output, 0, -buffer->size % 8);
}

static void write_column(davy_builder *builder) {
    davy_buffer *valid = &builder->valid;
    if (valid->size) fill(valid, 1, davy_row_count(builder) - valid->size);
    write_buffer(valid);
    if (has_offsets(builder)) write_buffer(&builder->offsets);
    if (has_data(builder)) write_buffer(&builder->data);
    for (size_t i = 0; i < builder->child_count; i++) write_column(&builder->children[i]);
}

const void *davy_end(void) {
    output.size = 0;
    write_count(0);
    write_count(davy_row_count(&result));
    write_column(&result);
    *(uint64_t *)output.data = output.size - 8;
    return output.data;
}
