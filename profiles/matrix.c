/* Multiplies two square matrices, with the rows shared among OpenMP threads. Usage: matrix ORDER SIZE */

#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Each adds `a` times `b` to `c`, where `a` and `c` are one row. */
typedef void multiply_row(int n, const double *a, const double *b, double *c);

/* The inner loop walks down a column of b: another cache line at each step. */
static void multiply_ijk(int n, const double *a, const double *b, double *c)
{
    for (int j = 0; j < n; j++)
        for (int k = 0; k < n; k++)
            c[j] += a[k] * b[k * n + j];
}

/* The inner loop walks along a row of b, in the order of memory. */
static void multiply_ikj(int n, const double *a, const double *b, double *c)
{
    for (int k = 0; k < n; k++)
        for (int j = 0; j < n; j++)
            c[j] += a[k] * b[k * n + j];
}

static double *make_matrix(int n, int period)
{
    double *matrix = malloc(sizeof *matrix * n * n);
    if (!matrix) {
        perror("matrix");
        exit(1);
    }
    for (int i = 0; i < n * n; i++)
        matrix[i] = i % period;
    return matrix;
}

int main(int argc, char **argv)
{
    int n = argc == 3 ? atoi(argv[2]) : 0;
    if (n < 1 || n > 20000 || (strcmp(argv[1], "ijk") && strcmp(argv[1], "ikj"))) {
        fputs("usage: matrix ijk|ikj SIZE, with SIZE from 1 to 20000\n", stderr);
        return 2;
    }
    multiply_row *multiply = strcmp(argv[1], "ijk") ? multiply_ikj : multiply_ijk;
    double *a = make_matrix(n, 5), *b = make_matrix(n, 7), *c = make_matrix(n, 1);

    double start = omp_get_wtime();
#pragma omp parallel for
    for (int i = 0; i < n; i++)
        multiply(n, a + i * n, b, c + i * n);
    double seconds = omp_get_wtime() - start;

    double checksum = 0;
    for (int i = 0; i < n * n; i++)
        checksum += c[i];
    printf("checksum: %.0f\ngflops: %.2f\n", checksum, 2.0 * n * n * n / seconds / 1e9);
    return 0;
}
