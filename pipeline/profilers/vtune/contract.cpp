// The program of `perfplan selftest vtune`. Usage: contract SECONDS [STATUS]
// It spends half of that time in work(int), a quarter in work(double), and a quarter in step, inlined into solve.
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#ifdef HAS_ITT
#include <ittnotify.h>
#endif

#define CALLED __attribute__((noinline, noclone))

volatile double sum;
char *volatile kept;

static double now() {
    timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + 1e-9 * time.tv_nsec;
}

CALLED void work(int rounds) {
    for (int i = 0; i < rounds; i++) sum += i; // The hottest line.
}

CALLED void work(double rounds) {
    for (int i = 0; i < rounds; i++) sum -= i;
}

static inline __attribute__((always_inline)) void step() {
    for (int i = 0; i < 200000; i++) sum += 2;
}

CALLED void solve(double seconds) {
    for (double end = now() + seconds; now() < end;) step();
}

CALLED void hoard() {
    kept = (char *)malloc(50000000);
    kept[0] = 1;
}

int main(int count, char **words) {
    double seconds = atof(words[1]);
#ifndef HAS_ITT
    puts("Built without ITT.");
#endif
    hoard();
    for (double end = now() + seconds / 2; now() < end;) work(200000);
    for (double end = now() + seconds / 4; now() < end;) work(200000.0);
    for (int i = 0; i < 2; i++) {
#ifdef HAS_ITT
        static __itt_domain *domain = __itt_domain_create("contract");
        __itt_task_begin(domain, __itt_null, __itt_null, __itt_string_handle_create("solving"));
#endif
        solve(seconds / 8);
#ifdef HAS_ITT
        __itt_task_end(domain);
#endif
    }
    return count > 2 ? atoi(words[2]) : 0;
}
