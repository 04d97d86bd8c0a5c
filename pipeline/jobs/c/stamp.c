/* stamp PID FILE BYTES REGION: copies the lines of the FIFO on standard input to the file, each behind its time.
 * Where a line may open or close the window, it adds the CPU time of the process and its descendants.
 *
 * On a busy machine this process wakes late, so its own clock won't do. The kernel knows better: the first line came
 * when this process began to wait for a core, and the last one when the FIFO was last changed.
 * It closes standard output once it is ready, and ends at the line `#stop`.
 */
#define _GNU_SOURCE
#include <fcntl.h>
#include <glob.h>
#include <poll.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { CAPACITY = 1 << 20 };
static char lines[CAPACITY];

static double seconds(struct timespec time) { return time.tv_sec + time.tv_nsec / 1e9; }

static double read_clock(clockid_t clock) {
    struct timespec time;
    return clock_gettime(clock, &time) ? -1 : seconds(time);
}

static double clamp(double value, double low, double high) { return value < low ? low : value > high ? high : value; }

/* How long this process has waited for a core so far. */
static double read_delay(int schedstat) {
    char text[96] = "";
    char *space = pread(schedstat, text, sizeof text - 1, 0) > 0 ? strchr(text, ' ') : NULL;
    return space ? atoll(space) / 1e9 : 0;
}

/* Since Linux 6.12, a process that asks for a short slice gets a core at once. That takes no privilege. */
static void ask_for_short_slice(void) {
    struct { uint32_t size, policy; uint64_t flags; int32_t nice; uint32_t priority; uint64_t slice, unused[2]; } own;
    if (syscall(SYS_sched_getattr, 0, &own, sizeof own, 0)) return;
    own.slice = 100000;
    syscall(SYS_sched_setattr, 0, &own, 0);
}

/* Adds the CPU time of a process and of all its descendants, living or reaped. Returns 0 if it can't be read. */
static int add_cpu_time(int pid, double *total, double *system) {
    char text[1024];
    long own_system, reaped_user, reaped_system;
    double tick = 1.0 / sysconf(_SC_CLK_TCK), own;
    clockid_t clock;
    glob_t threads;
    size_t thread;
    int child;
    FILE *file;

    sprintf(text, "/proc/%d/stat", pid);
    if (!(file = fopen(text, "r"))) return 0;
    text[fread(text, 1, sizeof text - 1, file)] = 0;
    fclose(file);
    if (!strchr(text, ')') || clock_getcpuclockid(pid, &clock) || (own = read_clock(clock)) < 0) return 0;
    sscanf(strrchr(text, ')'), ") %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %ld %ld %ld", &own_system, &reaped_user,
           &reaped_system);
    *total += own + (reaped_user + reaped_system) * tick;
    *system += (own_system + reaped_system) * tick;
    sprintf(text, "/proc/%d/task/*/children", pid);
    if (glob(text, GLOB_NOSORT, NULL, &threads)) return 0;
    for (thread = 0; thread < threads.gl_pathc; thread++) {
        if (!(file = fopen(threads.gl_pathv[thread], "r"))) continue;
        while (fscanf(file, "%d", &child) == 1) add_cpu_time(child, total, system);
        fclose(file);
    }
    globfree(&threads);
    return 1;
}

/* Unless the job itself asks, with a line `#`, the readings take a fiftieth of the time at most. */
static long note_cpu_time(FILE *out, int pid, double stamp, int is_asked) {
    static double due;
    double total = 0, system = 0, spent = read_clock(CLOCK_THREAD_CPUTIME_ID);
    int is_known;
    if (!is_asked && stamp < due) return 0;
    is_known = add_cpu_time(pid, &total, &system);
    due = stamp + 50 * (read_clock(CLOCK_THREAD_CPUTIME_ID) - spent);
    return is_known ? fprintf(out, "%.6f #cpu %.6f %.2f %d\n", stamp, total, system, is_asked) : 0;
}

int main(int count, char **arguments) {
    struct pollfd fifo = {0, POLLIN, 0};
    int schedstat = open("/proc/self/schedstat", O_RDONLY), is_last = 0;
    double before = read_clock(CLOCK_REALTIME), room;
    size_t length = 0;
    FILE *out = NULL;

    if (count != 5) return 0;
    room = atof(arguments[3]);
    ask_for_short_slice();
    fcntl(0, F_SETFL, O_NONBLOCK);
    close(1);
    while (!is_last) {
        double delay = read_delay(schedstat), first = before, last, now;
        struct stat status;
        char *line, *end, *rest;
        int total = 0, place = 0, guesses = 0, is_asked = 0, is_edge = 0, was_busy = poll(&fifo, 1, 0);
        ssize_t got;

        if (!was_busy) {
            poll(&fifo, 1, -1);
            now = read_clock(CLOCK_REALTIME);
            first = clamp(now - (read_delay(schedstat) - delay), before, now);
        }
        /* Once a read finds nothing, the time of the last change is that of a line that was read. */
        do {
            fstat(0, &status);
            before = read_clock(CLOCK_REALTIME);
        } while ((got = read(0, lines + length, CAPACITY - length)) > 0 && (length += got));
        last = clamp(seconds(status.st_mtim), first, before);
        /* A user's pipes share a quota, so this one grows only for a program that needs it. */
        if (length > 2048) fcntl(0, F_SETPIPE_SZ, CAPACITY);

        if (length == CAPACITY && !memchr(lines, '\n', length)) lines[length - 1] = '\n';
        for (rest = lines; (end = memchr(rest, '\n', lines + length - rest)); rest = end + 1) total += end > rest;
        for (line = lines; line < rest && !is_last; line = end + 1) {
            *(end = memchr(line, '\n', rest - line)) = 0;
            if (end == line || (is_last = !strcmp(line, "#stop"))) continue;
            if (!out && !(out = fopen(arguments[2], "w"))) room = 0;
            is_asked |= !strcmp(line, "#");
            is_edge |= strstr(line, "pause") || strstr(line, "resume") || (*arguments[4] && strstr(line, arguments[4]));
            guesses += (place > 0 || was_busy) && place < total - 1 && *line != '@';
            now = total > 1 ? first + (last - first) * place++ / (total - 1) : last;
            if (room > 0) room -= fprintf(out, "%.6f %s\n", now, line);
        }
        memmove(lines, rest, length -= rest - lines);
        if (room <= 0 || !out || !total) continue;
        if (guesses) room -= fprintf(out, "%.6f #guessed %.6f\n", last, last - first);
        if (is_asked || is_edge) room -= note_cpu_time(out, atoi(arguments[1]), last, is_asked);
        if (is_asked) fflush(out);
    }
    if (out && room <= 0) fputs("0 #full\n", out);
    return 0;
}
