// What davy.runtime.Host imports.
#pragma once

#include <stdint.h>

int32_t davy_request(void);
void davy_answer(void *memory);
__attribute__((noreturn, import_module("davy"), import_name("fail"))) void davy_host_fail(
    const void *message, int32_t size);
