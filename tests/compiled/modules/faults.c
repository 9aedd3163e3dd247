// Functions that go wrong in every way that C allows. Each takes a number that it cannot foresee.
#include <assert.h>
#include <davy.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define FAULT(name)                                                                               \
    static int64_t name(int64_t);                                                                 \
    DAVY_SCALAR(name, (bigint), bigint);                                                          \
    static int64_t name(int64_t n)

static size_t memory_end(void) { return __builtin_wasm_memory_size(0) << 16; }

FAULT(fine) { return n + 1; }

FAULT(read_past_the_end) { return *(volatile int64_t *)(memory_end() - 8 + n); }
FAULT(write_past_the_end) { return *(volatile int64_t *)(memory_end() - 8 + n) = 1; }
FAULT(read_far_away) { return *(volatile int64_t *)-(intptr_t)n; }
FAULT(write_far_away) { return *(volatile int64_t *)-(intptr_t)n = 1; }
FAULT(fill_past_the_end) { return *(volatile char *)memset((char *)memory_end() - 1, 1, n + 1); }

// Few frames, each of 64 kB in the module's memory.
FAULT(overflow_shadow_stack) {
    static volatile int64_t *volatile latest;
    volatile int64_t frame[8192];
    *(latest = frame) = n;
    return n == 0 ? 0 : overflow_shadow_stack(n - 1) + frame[0];
}

// Whether the stack lies below the data, so that it grows away from them and out of memory.
FAULT(stack_is_first) {
    static volatile char datum;
    volatile char local = 0;
    return (uintptr_t)&local + n < (uintptr_t)&datum;
}

// Frames that take none of the module's memory, and so are all on the enclave's own stack.
static int64_t (*volatile again)(int64_t);
FAULT(overflow_native_stack) {
    again = overflow_native_stack;
    return again(n + 1) ^ n;
}

static double other(double a, double b) { return a * b; }
FAULT(call_wrong_type) {
    again = (int64_t (*)(int64_t))(void *)other;
    return again(n);
}
FAULT(call_nowhere) {
    again = (int64_t (*)(int64_t))(intptr_t)n;
    return again(n);
}

FAULT(divide) { return 100 / n; }
FAULT(give_up) { return n ? abort(), 0 : 0; }
FAULT(insist) { return assert(n == 0), 0; }
FAULT(complain) { davy_fail("%lld is not my number", (long long)n); }

static char *volatile kept;
FAULT(hoard) {
    for (int64_t megabyte = 0; megabyte < n; megabyte++) *(kept = malloc(1 << 20)) = 1;
    return n;
}

FAULT(read_clock) { return time(NULL) + n; }
FAULT(print) { return fprintf(stderr, "%d", (int)n); }

static volatile int64_t turns;
FAULT(spin) {
    while (n) turns++;
    return 0;
}

static davy_string marked(int64_t n) {
    static const char marker[] = "a secret formula of the owner's";
    return (davy_string){marker, (size_t)n % sizeof marker};
}
DAVY_SCALAR(marked, (bigint), string);

// These bypass the SDK. Each is for one row, and its words follow the result's length.
#define RAW(name, type) DAVY_EXPORT("davy scalar " #name "(bigint) " type) const void *name(void)
#define BATCH(name, type, ...)                                                                    \
    RAW(name, type) {                                                                             \
        static const uint64_t batch[] = {sizeof(uint64_t[]){__VA_ARGS__}, __VA_ARGS__};           \
        return batch;                                                                             \
    }
#define OFFSETS(first, second) 8, (uint32_t)(first) | (uint64_t)(second) << 32

BATCH(well_formed, "string", 1, 0, OFFSETS(0, 2), 2, 'o' | 'k' << 8)
BATCH(too_many_rows, "bigint", 2, 0, 16, 7, 7)
BATCH(countless_rows, "bigint", UINT64_MAX, 0, 8, 7)
BATCH(too_few_values, "bigint", 1, 0, 0)
BATCH(endless_buffer, "bigint", 1, 0, UINT64_MAX, 7)
BATCH(truncated, "bigint", 1)
BATCH(offset_past_the_data, "string", 1, 0, OFFSETS(0, 1000), 2, 'o' | 'k' << 8)
BATCH(negative_offset, "string", 1, 0, OFFSETS(0, -1), 2, 'o' | 'k' << 8)
BATCH(not_utf8, "string", 1, 0, OFFSETS(0, 2), 2, 0xffff)
BATCH(missing_elements, "array<bigint>", 1, 0, OFFSETS(0, INT32_MAX), 0, 8, 7)

RAW(wild_pointer, "bigint") { return (void *)0xfffffff8; }
RAW(wild_length, "bigint") {
    static const uint64_t length = UINT64_MAX - 7;
    return &length;
}
