/* One leaf, called three times as long from heavy() as from light(). */
#include <stdlib.h>
#include <time.h>

static volatile double sink;

static double cpu_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec + now.tv_nsec / 1e9;
}

#ifndef LEAF
#define LEAF leaf
#endif

__attribute__((noinline)) void LEAF(long steps) {
    for (long step = 0; step < steps; step++) sink += step * .5;
}

__attribute__((noinline)) void heavy(long steps) { LEAF(3 * steps); sink++; }

__attribute__((noinline)) void light(long steps) { LEAF(steps); sink++; }

int main(int count, char **arguments) {
    double seconds = count > 1 ? atof(arguments[1]) : .3;
    while (cpu_seconds() < seconds) {
        heavy(370000);
        light(370000);
    }
    return 0;
}
