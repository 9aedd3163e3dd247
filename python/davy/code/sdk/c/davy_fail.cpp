// The standard library is built without exceptions. Where it would throw, it comes here.
#include <cstdarg>
#include <cstdio>
#include <new>

#include "davy_batch.h"

#ifdef __wasm__
void std::__libcpp_verbose_abort(const char *format, ...) noexcept {
    char message[512];
    va_list values;
    va_start(values, format);
    std::vsnprintf(message, sizeof message, format, values);
    va_end(values);
    davy_fail("%s", message);
}
#endif

[[maybe_unused]] static const std::new_handler previous =
    std::set_new_handler([] { davy_fail("out of memory: operator new failed"); });
