/* Preloaded into the enclave, this puts the folder $ATTESTATION at /dev/attestation. As under
 * Gramine, opening `quote` makes a quote of what was last written to `user_report_data`. */

#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char DEVICE[] = "/dev/attestation";

static const char *moved(const char *path) {
    static __thread char other[4096];
    if (!path || strncmp(path, DEVICE, strlen(DEVICE)) != 0) return path;
    snprintf(other, sizeof other, "%s%s", getenv("ATTESTATION"), path + strlen(DEVICE));
    return other;
}

int open64(const char *path, int flags, int mode) {
    int (*real)(const char *, int, ...) = dlsym(RTLD_NEXT, "open64");
    if (strcmp(path, "/dev/attestation/quote") == 0 && system(getenv("MAKE_QUOTE")) != 0) return -1;
    return real(moved(path), flags, mode);
}

int statx(int folder, const char *path, int flags, unsigned mask, void *status) {
    int (*real)(int, const char *, int, unsigned, void *) = dlsym(RTLD_NEXT, "statx");
    return real(folder, moved(path), flags, mask, status);
}
