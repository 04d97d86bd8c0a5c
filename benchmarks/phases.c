/* Five kinds of work, one after the other, in ROUNDS rounds. The argument is the percentage of `chase`'s usual work. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define APART __attribute__((noinline))
#define CELLS (1 << 19)

static unsigned cells[CELLS], copies[CELLS];
static volatile double sink;

APART void chase(long steps) {
    unsigned at = 0;
    while (steps--) at = cells[at & 0x3fff] * 2654435761u >> 7;
    sink += at;
}

APART void stream(long steps) {
    for (long step = 0; step < steps; step++) copies[step % CELLS] += cells[step % CELLS];
}

APART void divide(long steps) {
    double sum = 1;
    while (steps--) sum = 1 + 1 / sum;
    sink += sum;
}

APART void branch(long steps) {
    long taken = 0;
    while (steps--)
        if (cells[steps % CELLS] & 4) sink += taken++;
}

APART void scatter(long steps) {
    for (unsigned at = 1; steps--;) copies[(at = at * 1664525 + 1013904223) >> 13]++;
}

int main(int count, char **arguments) {
    for (int at = 0; at < CELLS; at++) cells[at] = rand();
    for (int round = 0; round < ROUNDS; round++) {
        stream(160000000 / ROUNDS);
        chase(atol(arguments[count - 1]) * 400000 / ROUNDS);
        divide(26000000 / ROUNDS);
        branch(30000000 / ROUNDS);
        scatter(100000000 / ROUNDS);
    }
    return 0;
}
