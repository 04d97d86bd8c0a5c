/* Programs that are hard on a profiler. The first argument chooses one. */
#define _GNU_SOURCE
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

static volatile double sink;

__attribute__((noinline)) void *spin(void *unused) {
    for (long step = 0; step < 100000000; step++) sink += step; /* the hot line */
    return unused;
}

__attribute__((noinline)) void *doze(void *unused) {
    pthread_setname_np(pthread_self(), "sleeper");
    usleep(500000);
    sink++;
    return unused;
}

__attribute__((noinline)) void descend(int depth) {
    volatile char ballast[4096] = {depth};
    depth ? descend(depth - 1) : (void)spin(NULL);
    sink += ballast[0];
}

__attribute__((noinline)) void touch_pages(long pages) {
    volatile char *memory = mmap(NULL, pages * 4096, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise((void *)memory, pages * 4096, MADV_NOHUGEPAGE);
    for (long page = 0; page < pages; page++) memory[page * 4096] = 1;
}

__attribute__((noinline)) void format(void) {
    char text[64];
    for (int step = 0; step < 500000; step++) sink += snprintf(text, sizeof text, "%f", step * .1);
}

int main(int count, char **arguments) {
    const char *habit = arguments[count - 1];
    if (!strcmp(habit, "spin")) spin(NULL);
    if (!strcmp(habit, "format")) format();
    if (!strcmp(habit, "deep")) descend(20);
    if (!strcmp(habit, "pages")) touch_pages(100000);
    if (!strcmp(habit, "threads")) {
        pthread_t sleeper;
        pthread_create(&sleeper, NULL, doze, NULL);
        spin(NULL);
        pthread_join(sleeper, NULL);
    }
    return 0;
}
