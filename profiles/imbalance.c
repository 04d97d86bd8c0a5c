/* Rank 0 does four times the work of each other rank, which then waits for it. */
#include <mpi.h>
#include <stdio.h>

__attribute__((noinline)) double integrate(long slices) {
    double area = 0;
    for (long slice = 0; slice < slices; slice++) {
        double x = (slice + 0.5) / slices;
        area += 4 / (1 + x * x) / slices;
    }
    return area;
}

int main(int count, char **arguments) {
    int rank, ranks;
    MPI_Init(&count, &arguments);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    double sum = 0;
    for (int step = 0; step < 10; step++) {
        double area = integrate((rank == 0 ? 4 : 1) * (10000000L + step));
        MPI_Allreduce(&area, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    }
    if (rank == 0) printf("pi: %.9f from %d ranks\n", sum / ranks, ranks);
    MPI_Finalize();
    return 0;
}
