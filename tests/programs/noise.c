/* Keeps 8 KB of fresh random numbers on its stack, for the given number of CPU seconds. */
#include <stdlib.h>
#include <time.h>

__attribute__((noinline)) void scramble(double seconds) {
    volatile unsigned long noise[1000];
    unsigned long state = 1;
    while (clock() < seconds * CLOCKS_PER_SEC)
        for (int step = 0; step < 1000000; step++) {
            state ^= state << 13, state ^= state >> 7, state ^= state << 17;
            noise[step % 1000] = state;
        }
    (void)noise[0];
}

int main(int count, char **arguments) {
    scramble(atof(arguments[count - 1]));
    return 0;
}
