/* Preloaded into a command and its children, this counts the steps by which they change the files
 * under FAULT_FOLDER. At step FAULT_STEP it kills them all, or with FAULT_FULL set fails that step
 * and each later one that needs space. The count is the length of the file FAULT_COUNT. The command
 * must lead a session, which is not FAULT_SPARED. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static int fails(const char *path, int needs_space) {
    const char *folder = getenv("FAULT_FOLDER");
    if (!folder || strncmp(path, folder, strlen(folder))) return 0;
    int count = open(getenv("FAULT_COUNT"), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
    syscall(SYS_write, count, ".", 1);
    long step = lseek(count, 0, SEEK_CUR);
    close(count);
    if (step < atol(getenv("FAULT_STEP"))) return 0;
    if (getsid(0) == atoi(getenv("FAULT_SPARED"))) abort();
    if (!getenv("FAULT_FULL")) kill(-getsid(0), SIGKILL);
    errno = ENOSPC;
    return needs_space;
}

static int fails_on(int file, int needs_space) {
    char link[32], path[4096] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", file);
    return readlink(link, path, sizeof path - 1) > 0 && fails(path, needs_space);
}

#define STEP(type, name, parameters, arguments, failed)                        \
    type name parameters {                                                     \
        if (failed) return -1;                                                 \
        return ((type(*) parameters)dlsym(RTLD_NEXT, #name))arguments;         \
    }

STEP(ssize_t, write, (int file, const void *data, size_t len), (file, data, len), fails_on(file, 1))
STEP(int, fsync, (int file), (file), fails_on(file, 1))
STEP(int, mkdir, (const char *path, mode_t mode), (path, mode), access(path, F_OK) && fails(path, 1))
STEP(int, rename, (const char *from, const char *to), (from, to), fails(to, 1))
STEP(int, linkat, (int a, const char *from, int b, const char *to, int flags), (a, from, b, to, flags), fails(to, 1))
STEP(int, rmdir, (const char *path), (path), fails(path, 0))
STEP(int, unlink, (const char *path), (path), fails(path, 0))
STEP(int, unlinkat, (int at, const char *path, int flags), (at, path, flags), fails_on(at, 0))
