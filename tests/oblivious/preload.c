// Lets the shipped enclave run under valgrind, whose own system calls its seccomp filter would deny.
// With PLANT it also leaks: copying bytes then takes a branch on one of them.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdarg.h>
#include <stddef.h>
#include <sys/syscall.h>

long syscall(long number, ...) {
    va_list list;
    va_start(list, number);
    long a[6];
    for (int at = 0; at < 6; at++) a[at] = va_arg(list, long);
    va_end(list);
    if (number == SYS_seccomp) return 0;
    static long (*real)(long, ...);
    if (!real) real = dlsym(RTLD_NEXT, "syscall");
    return real(number, a[0], a[1], a[2], a[3], a[4], a[5]);
}

#ifdef PLANT
static volatile int planted;

void *memcpy(void *to, const void *from, size_t len) {
    if (len >= 4096 && ((const char *)from)[len / 2] == 7) planted++;
    for (size_t at = 0; at < len; at++) ((volatile char *)to)[at] = ((const char *)from)[at];
    return to;
}
#endif
