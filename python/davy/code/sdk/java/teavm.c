// A Java module: TeaVM's C, with what the sandbox has in place of an operating system.
#define _GNU_SOURCE
#include "teavm.h"

#include <locale.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define FAIL(message) davy_host_fail(message, sizeof message - 1)

// The runtime's start-up reads the clock and the locale, and reserves its whole heap.
#define time(...) 0
#define setlocale(...) 0
#define teavm_rand teavm_unused_rand
#define teavm_afterInitClasses teavm_finishClasses
#include "core.c"
#undef time
#undef setlocale
#undef teavm_rand
#undef teavm_afterInitClasses

#define teavm_initHeap teavm_unused_initHeap
#define teavm_gc_resizeHeap teavm_unused_resizeHeap
#define teavm_outOfMemory teavm_unused_outOfMemory
#include "heaptrace.c"
#include "memory.c"
#undef teavm_initHeap
#undef teavm_gc_resizeHeap
#undef teavm_outOfMemory

// An object's header holds its class's address divided by 8. The runtime makes the classes of
// arrays in a table, whose entries are not aligned so with 32-bit pointers.
#include "classes/java/lang/Object.h"
typedef union __attribute__((aligned(8))) {
    TeaVM_Class parent;
    jl_Object_VT whole;
} aligned_class;
#define jl_Object_VT aligned_class
#include "arrayclass.c"
#undef jl_Object_VT

// The tag that longjmp throws, which Zig's libraries use and do not define.
__asm__(".globl __c_longjmp\n.tagtype __c_longjmp i32\n__c_longjmp:");

enum { PAGE = 1 << 16, LEAST_HEAP = 8 << 20, MOST_HEAP = 1920 << 20 };

static size_t capacity, memory_pages;

double teavm_rand(void) { FAIL("Math.random() and new Random() are not supported; give a seed"); }

void teavm_outOfMemory(void) { FAIL("java.lang.OutOfMemoryError"); }

static void *move_table(char *to, size_t size, const void *from, size_t used) {
    memmove(to, from, used);
    memset(to + used, 0, size - used);
    return to;
}

// The heap is last in memory but for the collector's three tables, which move as it grows.
void teavm_gc_resizeHeap(int64_t size) {
    if ((size_t)size > capacity) {
        capacity = ((size_t)size + PAGE - 1) / PAGE * PAGE;
        size_t storage_size = capacity / 2, count = capacity / teavm_gc_regionSize + 8;
        char *storage = (char *)teavm_gc_heapAddress + capacity;
        char *regions = storage + storage_size, *cards = regions + 2 * count;
        size_t pages = (size_t)(cards + count) / PAGE + 1;
        size_t before = __builtin_wasm_memory_grow(0, pages - memory_pages);
        if (before != memory_pages) teavm_outOfMemory();
        memory_pages = pages;

        size_t used = (size_t)teavm_gc_regionMaxCount;
        teavm_gc_cardTable = move_table(cards, count, teavm_gc_cardTable, used);
        teavm_gc_regionsAddress = move_table(regions, 2 * count, teavm_gc_regionsAddress, 2 * used);
        memmove(storage, teavm_gc_gcStorageAddress, (size_t)teavm_gc_gcStorageSize);
        teavm_gc_gcStorageAddress = storage;
    }
    // This holds the queue of objects to mark. TeaVM's own sixteenth is too little for a large map.
    teavm_gc_gcStorageSize = (int32_t)(size / 2);
    teavm_gc_regionMaxCount = teavm_gc_calculateRegionsSize(size);
    teavm_gc_availableBytes = size;
}

// The heap begins later, once the runtime has made its last call of malloc.
void teavm_initHeap(int64_t least, int64_t most) { (void)least, (void)most; }

void teavm_afterInitClasses(void) {
    teavm_finishClasses();
    memory_pages = __builtin_wasm_memory_size(0);
    teavm_gc_heapAddress = (void *)(memory_pages * PAGE);
    teavm_gc_minAvailableBytes = LEAST_HEAP;
    teavm_gc_maxAvailableBytes = MOST_HEAP;
    teavm_gc_resizeHeap(LEAST_HEAP);
}

void teavm_initFiber(void) {}
void teavm_interrupt(void) {}
void teavm_waitFor(int64_t timeout) { (void)timeout, FAIL("Java cannot sleep or wait here"); }

// What a program prints is dropped.
void teavm_printString(char16_t *text) { (void)text; }
void teavm_printWString(wchar_t *text) { (void)text; }
void teavm_printInt(int32_t number) { (void)number; }
void teavm_logchar(int32_t byte) { (void)byte; }
void teavm_logCodePoint(int32_t point) { (void)point; }

// TeaVM's other files, which the builder lists.
#define main teavm_main
#include "program.inc"
#undef main

static int32_t request;
static void *answer;

int32_t davy_request(void) { return request; }
void davy_answer(void *memory) { answer = memory; }

static void *serve(int32_t wanted) {
    request = wanted;
    if (capacity == 0) {
        teavm_main(0, NULL);
    } else {
        meth_otr_Fiber_startMain(NULL);
        meth_otr_EventQueue_process();
    }
    return answer;
}

__attribute__((export_name("davy_input"))) void *davy_input(int32_t size) { return serve(-size); }

#define DAVY_FUNCTION(number, declaration)                                                        \
    __attribute__((export_name(declaration))) void *davy_##number(void) { return serve(number); }
#include "functions.inc"
