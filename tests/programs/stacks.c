/* Stacks that perf can't follow by default: with -DDEPTH many frames, with -DBYTES a large one. */
#ifndef DEPTH
#define DEPTH 0
#endif
#ifndef BYTES
#define BYTES 1
#endif

__attribute__((noinline)) int leaf(void) {
    volatile char room[BYTES];
    for (volatile long i = 0; i < 200000000; i++) room[i % BYTES] = 1;
    return room[0];
}

__attribute__((noinline)) int down(int depth) {
    volatile int result = depth ? down(depth - 1) : leaf();
    return result;
}

int main(void) { return down(DEPTH) - 1; }
