/* Preloaded into tundish by the tests. tundish takes its home from passwd and its time from the
 * system, so this is the only way to give the real program a scratch home and a test's clock.
 *
 *   PRETEND_HOME   the home of every uid; if it is empty, passwd has no entry at all
 *   PRETEND_CLOCK  a file that holds the Unix time; while it is missing, the real clock runs
 *   PRETEND_STILL  if it is set, the monotonic clock stands still, so no time limit is reached
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <pwd.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

int getpwuid_r(uid_t uid, struct passwd *entry, char *buffer, size_t size, struct passwd **result) {
    char *home = getenv("PRETEND_HOME");
    if (!home) {
        int (*real)(uid_t, struct passwd *, char *, size_t, struct passwd **);
        real = dlsym(RTLD_NEXT, "getpwuid_r");
        return real(uid, entry, buffer, size, result);
    }
    *entry = (struct passwd){.pw_name = "tester", .pw_passwd = "x", .pw_uid = uid, .pw_gid = uid,
                             .pw_gecos = "", .pw_dir = home, .pw_shell = "/bin/sh"};
    *result = *home ? entry : NULL;
    return 0;
}

struct passwd *getpwuid(uid_t uid) {
    static struct passwd entry;
    static char buffer[4096];
    struct passwd *result = NULL;
    getpwuid_r(uid, &entry, buffer, sizeof buffer, &result);
    return result;
}

int clock_gettime(clockid_t clock, struct timespec *now) {
    static int (*real)(clockid_t, struct timespec *);
    if (clock == CLOCK_MONOTONIC && getenv("PRETEND_STILL")) {
        *now = (struct timespec){.tv_sec = 1};
        return 0;
    }
    char *path = clock == CLOCK_REALTIME ? getenv("PRETEND_CLOCK") : NULL;
    int file = path ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (file < 0) {
        if (!real) real = dlsym(RTLD_NEXT, "clock_gettime");
        return real(clock, now);
    }
    char digits[24] = "";
    ssize_t length = read(file, digits, sizeof digits - 1);
    close(file);
    *now = (struct timespec){.tv_sec = length > 0 ? atoll(digits) : 0};
    return 0;
}
