/* Shifts the wall clock of every program in a host by what /run/host/clock says (clock.py).
 *
 * Time namespaces leave the wall clock alone. libfaketime follows a changing offset only by parsing
 * a file at every call, and spares the monotonic clock only if an environment variable says so,
 * which daemons scrub. Here a call costs one read of shared memory.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/timerfd.h>
#include <time.h>
#include <unistd.h>

#define SECOND 1000000000L
#define WEEK (7 * 86400 * SECOND)
#define FILE_SIZE (1 << 20)
/* The seconds from 2001 to 2200. No monotonic clock gets this far, and "never" lies beyond. */
#define IS_DATE(seconds) ((seconds) > 1000000000L && (seconds) < 7258118400L)
/* The function that `name` hides. */
#define NEXT(name) ({ \
    static __typeof__(&name) next; \
    next ? next : (next = dlsym(RTLD_NEXT, #name)); })

/* All in nanoseconds. Settings are only ever added, so that a file's time never changes. */
static const volatile struct {
    int64_t count;
    int64_t installed; /* the date shown for those of the image's files that are from the future */
    struct { int64_t from, offset; } settings[];
} *table;

static int (*read_clock)(clockid_t, struct timespec *);

static int64_t count(void) {
    static int tried;
    if (!tried) {
        int saved = errno, file = open("/run/host/clock", O_RDONLY | O_CLOEXEC);
        if (file >= 0) {
            void *mapped = mmap(NULL, FILE_SIZE, PROT_READ, MAP_SHARED, file, 0);
            table = mapped == MAP_FAILED ? NULL : mapped;
            close(file);
        }
        tried = 1;
        errno = saved;
    }
    return table ? __atomic_load_n(&table->count, __ATOMIC_ACQUIRE) : 0;
}

/* Before main, so before any chroot. */
__attribute__((constructor)) static void start(void) {
    count();
    read_clock = NEXT(clock_gettime);
}

/* Allocators read the clock before `start` has run, and dlsym may allocate. */
static int real_time(clockid_t clock, struct timespec *time) {
    return read_clock ? read_clock(clock, time) : syscall(SYS_clock_gettime, clock, time);
}

static int64_t offset(void) {
    int64_t settings = count();
    return settings ? table->settings[settings - 1].offset : 0;
}

static int64_t join(struct timespec time) { return time.tv_sec * SECOND + time.tv_nsec; }

static struct timespec split(int64_t time) { return (struct timespec){time / SECOND, time % SECOND}; }

/* Reading the clock */

static int shown_time(clockid_t clock, struct timespec *time) {
    int failed = real_time(clock, time);
    if (!failed && IS_DATE(time->tv_sec)) *time = split(join(*time) + offset());
    return failed;
}

int clock_gettime(clockid_t clock, struct timespec *time) { return shown_time(clock, time); }

int timespec_get(struct timespec *time, int base) {
    return base == TIME_UTC && !shown_time(CLOCK_REALTIME, time) ? base : 0;
}

int gettimeofday(struct timeval *time, void *zone) {
    struct timeval *volatile wanted = time; /* the header says that it is never null, but it may be */
    struct timespec now;
    shown_time(CLOCK_REALTIME, &now);
    if (wanted) TIMESPEC_TO_TIMEVAL(wanted, &now);
    if (zone) *(struct timezone *)zone = (struct timezone){0, 0};
    return 0;
}

time_t time(time_t *copy) {
    struct timespec now;
    shown_time(CLOCK_REALTIME, &now);
    return copy ? *copy = now.tv_sec : now.tv_sec;
}

/* Waiting until a date, which the kernel compares with the real clock */

static const struct timespec *real_date(const struct timespec *date, struct timespec *room) {
    if (!date || !IS_DATE(date->tv_sec)) return date;
    *room = split(join(*date) - offset());
    return room;
}

#define REAL(date) real_date(date, &(struct timespec){0})
#define WAIT(name, parameters, ...) int name parameters { return NEXT(name)(__VA_ARGS__); }
typedef const struct timespec *date;

WAIT(pthread_cond_timedwait, (pthread_cond_t *c, pthread_mutex_t *m, date d), c, m, REAL(d))
WAIT(pthread_cond_clockwait, (pthread_cond_t *c, pthread_mutex_t *m, clockid_t k, date d), c, m, k, REAL(d))
WAIT(pthread_mutex_timedlock, (pthread_mutex_t *m, date d), m, REAL(d))
WAIT(pthread_mutex_clocklock, (pthread_mutex_t *m, clockid_t k, date d), m, k, REAL(d))
WAIT(pthread_rwlock_timedrdlock, (pthread_rwlock_t *l, date d), l, REAL(d))
WAIT(pthread_rwlock_timedwrlock, (pthread_rwlock_t *l, date d), l, REAL(d))
WAIT(pthread_timedjoin_np, (pthread_t t, void **result, date d), t, result, REAL(d))
WAIT(sem_timedwait, (sem_t *s, date d), s, REAL(d))
WAIT(sem_clockwait, (sem_t *s, clockid_t k, date d), s, k, REAL(d))
WAIT(clock_nanosleep, (clockid_t k, int flags, date d, struct timespec *left),
     k, flags, flags & TIMER_ABSTIME ? REAL(d) : d, left)

#define TIMER(name, type, absolute) \
    int name(type timer, int flags, const struct itimerspec *given, struct itimerspec *old) { \
        struct itimerspec real = *given; \
        if (flags & absolute) real.it_value = *REAL(&given->it_value); \
        return NEXT(name)(timer, flags, &real, old); \
    }

TIMER(timer_settime, timer_t, TIMER_ABSTIME)
TIMER(timerfd_settime, int, TFD_TIMER_ABSTIME)

/* Stamps that the kernel made: each is shown as the clock stood when it was made */

static struct timespec shown_stamp(struct timespec stamp) {
    int64_t low = 0, high = count();
    struct timespec now;
    if (!high || !IS_DATE(stamp.tv_sec)) return stamp;
    int64_t made = join(stamp);
    real_time(CLOCK_REALTIME, &now);
    if (made < table->settings[0].from)
        return made > join(now) + offset() + WEEK ? split(table->installed) : stamp;
    if (made > join(now)) return stamp; /* a program chose it */
    while (high - low > 1) {
        int64_t middle = (low + high) / 2;
        if (table->settings[middle].from <= made) low = middle;
        else high = middle;
    }
    return split(made + table->settings[low].offset);
}

/* Python throws away a module's compiled copy if the source's time is not the one in it. */
static int is_python_module(const char *path) {
    size_t size = strlen(path);
    return strstr(path, "/lib/python3") && !strcmp(path + size - 3, ".py");
}

#define STAT(name, path, parameters, ...) \
    int name parameters { \
        int failed = NEXT(name)(__VA_ARGS__); \
        if (!failed && !is_python_module(path)) { \
            s->st_atim = shown_stamp(s->st_atim); \
            s->st_mtim = shown_stamp(s->st_mtim); \
            s->st_ctim = shown_stamp(s->st_ctim); \
        } \
        return failed; \
    }

STAT(stat, path, (const char *path, struct stat *s), path, s)
STAT(stat64, path, (const char *path, struct stat64 *s), path, s)
STAT(lstat, "", (const char *path, struct stat *s), path, s)
STAT(lstat64, "", (const char *path, struct stat64 *s), path, s)
STAT(fstat, "", (int file, struct stat *s), file, s)
STAT(fstat64, "", (int file, struct stat64 *s), file, s)
STAT(fstatat, "", (int folder, const char *path, struct stat *s, int flags), folder, path, s, flags)
STAT(fstatat64, "", (int folder, const char *path, struct stat64 *s, int flags), folder, path, s, flags)

int statx(int folder, const char *path, int flags, unsigned mask, struct statx *s) {
    int failed = NEXT(statx)(folder, path, flags, mask, s);
    struct statx_timestamp *stamps[] = {&s->stx_atime, &s->stx_btime, &s->stx_ctime, &s->stx_mtime};
    for (int n = 0; !failed && n < 4; n++) {
        struct timespec shown = shown_stamp((struct timespec){stamps[n]->tv_sec, stamps[n]->tv_nsec});
        stamps[n]->tv_sec = shown.tv_sec;
        stamps[n]->tv_nsec = shown.tv_nsec;
    }
    return failed;
}

/* journald dates a message by when the kernel received it. */
ssize_t recvmsg(int socket, struct msghdr *message, int flags) {
    ssize_t size = NEXT(recvmsg)(socket, message, flags);
    for (struct cmsghdr *c = size < 0 ? NULL : CMSG_FIRSTHDR(message); c; c = CMSG_NXTHDR(message, c)) {
        struct timeval *received = (void *)CMSG_DATA(c);
        struct timespec stamp;
        if (c->cmsg_level != SOL_SOCKET || c->cmsg_type != SCM_TIMESTAMP) continue;
        if (c->cmsg_len != CMSG_LEN(sizeof *received)) continue;
        TIMEVAL_TO_TIMESPEC(received, &stamp);
        stamp = shown_stamp(stamp);
        TIMESPEC_TO_TIMEVAL(received, &stamp);
    }
    return size;
}
