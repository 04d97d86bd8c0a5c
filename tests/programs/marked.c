/* Marks its set-up and its solver, which has three steps, and prints the times by its own clock.
 * With an argument, it writes that many pairs of marks and nothing else. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static volatile double sink;

static double read_clock(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}

#define WORK(name)                                                                  \
    __attribute__((noinline)) void name(double seconds) {                           \
        for (seconds += read_clock(CLOCK_THREAD_CPUTIME_ID); read_clock(CLOCK_THREAD_CPUTIME_ID) < seconds;) \
            for (int step = 0; step < 50000; step++) sink += step + sizeof #name;   \
    }
WORK(prepare)
WORK(iterate_once)
WORK(write_checkpoint)

/* The mark lies between the two readings, which are far apart if the program loses its core. */
static void mark(const char *line) {
    double before = read_clock(CLOCK_MONOTONIC);
    FILE *marks = fopen(getenv("PERFPLAN_MARKS"), "w");
    fprintf(marks, "%s\n", line);
    fclose(marks);
    printf("%s: %.6f %.6f\n", line, before, read_clock(CLOCK_MONOTONIC));
}

int main(int count, char **arguments) {
    if (count > 1) {
        int marks = open(getenv("PERFPLAN_MARKS"), O_WRONLY);
        for (long left = atol(arguments[1]); left; left--)
            if (write(marks, "begin tiny\n", 11) < 0 || write(marks, "end tiny\n", 9) < 0) return 1;
        return 0;
    }
    mark("begin set-up");
    prepare(0.1);
    mark("end set-up");
    mark("begin solve");
    for (int step = 0; step < 3; step++) {
        mark("begin step");
        iterate_once(0.08);
        mark("end step");
    }
    mark("pause");
    write_checkpoint(0.05);
    mark("resume");
    mark("end solve");
    return 0;
}
