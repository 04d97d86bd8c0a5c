/* Every rank works. Then rank 1 aborts or crashes, while the others wait for it. */
#include <mpi.h>
#include <signal.h>
#include <string.h>
#include <time.h>

static volatile double sink;

__attribute__((noinline)) void work(void) {
    clock_t until = clock() + CLOCKS_PER_SEC / 4;
    while (clock() < until)
        for (int step = 0; step < 100000; step++) sink += step;
}

int main(int count, char **arguments) {
    int rank;
    MPI_Init(&count, &arguments);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    do work();
    while (!strcmp(arguments[1], "endless"));
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 1 && !strcmp(arguments[1], "abort")) MPI_Abort(MPI_COMM_WORLD, 9);
    if (rank == 1 && !strcmp(arguments[1], "crash")) raise(SIGSEGV);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
    return 0;
}
