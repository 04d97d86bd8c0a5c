/* Programs whose time is easy to miscount. The first argument chooses one. Work is measured in CPU time. */
#include <pthread.h>
#include <string.h>
#include <time.h>
#include <unistd.h>
#ifdef WITH_MPI
#include <mpi.h>
#endif

static double cpu_time(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec + now.tv_nsec * 1e-9;
}

__attribute__((noinline)) void compute(double seconds) {
    volatile double sink = 0;
    for (double end = cpu_time() + seconds; cpu_time() < end;)
        for (int step = 0; step < 20000; step++) sink += step;
}

__attribute__((noinline)) int doze(void) { return usleep(3000000) + 1; }

static void *brief(void *unused) {
    compute(0.0005);
    return unused;
}

int main(int count, char **arguments) {
    const char *habit = arguments[count - 1];
    if (!strcmp(habit, "sleeps")) compute(0.06 * doze());
    if (!strcmp(habit, "brief")) {
        compute(0.4);
        for (int started = 0; started < 400; started++) {
            pthread_t thread;
            pthread_create(&thread, NULL, brief, NULL);
            pthread_join(thread, NULL);
        }
    }
#ifdef WITH_MPI
    int rank, provided;
    MPI_Init_thread(&count, &arguments, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
#pragma omp parallel
    compute(rank ? 0.1 : 0.4);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
#endif
    return 0;
}
