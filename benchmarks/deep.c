/* Stacks 65 frames deep, by two ways, for the given number of CPU seconds. */
#include <stdlib.h>
#include <time.h>

static volatile double sink;

__attribute__((noinline)) void leaf(void) {
    for (int step = 0; step < 100000; step++) sink += step;
}

__attribute__((noinline)) void odd(int depth, unsigned way);

__attribute__((noinline)) void even(int depth, unsigned way) {
    depth ? (way & 1 ? odd : even)(depth - 1, way >> 1) : leaf();
    sink++;
}

void odd(int depth, unsigned way) {
    even(depth - 1, way);
    sink += 2;
}

int main(int count, char **arguments) {
    for (unsigned round = 0; clock() < atof(arguments[count - 1]) * CLOCKS_PER_SEC; round++) even(62, round % 64);
    return 0;
}
