/* A fixed amount of work, about 50 ms of it for each unit of the first argument, which prints its own time. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static volatile double sink;

__attribute__((noinline)) void spin(long steps) {
    for (long step = 0; step < steps; step++) sink += step;
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}

int main(int count, char **arguments) {
    double began = now();
    spin(count > 1 ? atol(arguments[1]) * 17000000 : 0);
    printf("time: %.6f\n", now() - began);
    return 0;
}
