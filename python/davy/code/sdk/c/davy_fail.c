// Turns each way in which a C or C++ program gives up into an error of the query.
#include "davy_batch.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#ifdef __wasm__
__attribute__((noreturn, import_module("davy"), import_name("fail"))) void davy_host_fail(
    const char *message, size_t size);
#else
__attribute__((noreturn)) static void davy_host_fail(const char *message, size_t size) {
    fprintf(stderr, "%.*s\n", (int)size, message);
    abort();
}
#endif

void davy_fail(const char *format, ...) {
    static char message[1024];
    va_list values;
    va_start(values, format);
    vsnprintf(message, sizeof message, format, values);
    va_end(values);
    davy_host_fail(message, strlen(message));
}

// `davy code build` gives these names to abort and __assert_fail.
void davy_abort(void) { davy_fail("abort() was called"); }

void davy_assert_fail(const char *condition, const char *file, int line, const char *function) {
    davy_fail("%s:%d: %s: assertion failed: %s", file, line, function, condition);
}
