/* Swings particles on springs. They move in parallel, but one thread adds up their energy. */
#include <math.h>
#include <stdio.h>

enum { COUNT = 200000, STEPS = 20, SUBSTEPS = 2 };
static double place[COUNT], speed[COUNT];

static void move(int i) {
    for (int part = 0; part < SUBSTEPS; part++) {
        speed[i] -= 0.01 / SUBSTEPS * place[i] / sqrt(1 + place[i] * place[i]);
        place[i] += 0.01 / SUBSTEPS * speed[i];
    }
}

static double energy(void) {
    double sum = 0;
    for (int i = 0; i < COUNT; i++) {
        double square = 1 + place[i] * place[i], root = square;
        for (int round = 0; round < 24; round++) root = (root + square / root) / 2;
        sum += root + speed[i] * speed[i] / 2;
    }
    return sum;
}

int main(void) {
    double sum = 0;
    for (int i = 0; i < COUNT; i++) place[i] = (double)i / COUNT;
    for (int step = 0; step < STEPS; step++) {
#pragma omp parallel for
        for (int i = 0; i < COUNT; i++) move(i);
        sum += energy();
    }
    printf("mean energy: %f\n", sum / STEPS / COUNT);
    return 0;
}
