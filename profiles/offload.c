/* One matrix multiplication, offloaded to the card. */
#include <stdio.h>

enum { SIZE = 2048 };
static float left[SIZE][SIZE], right[SIZE][SIZE], product[SIZE][SIZE];

int main(void) {
    for (int i = 0; i < SIZE; i++)
        for (int j = 0; j < SIZE; j++) left[i][j] = right[j][i] = (i + j) % 7;
#pragma omp target map(to : left, right) map(tofrom : product)
#pragma omp parallel for
    for (int i = 0; i < SIZE; i++)
        for (int k = 0; k < SIZE; k++)
            for (int j = 0; j < SIZE; j++) product[i][j] += left[i][k] * right[k][j];
    printf("corner: %g\n", product[0][0]);
    return 0;
}
