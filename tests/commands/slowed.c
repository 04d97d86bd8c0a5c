/* Three functions of equal cost. SLOWER multiplies the work of the middle one. */
static volatile double sink;

#define WORK(name, factor)                                                     \
    __attribute__((noinline)) void name(void) {                                \
        for (long step = 0; step < factor * 10000000L; step++) sink += __LINE__; \
    }

WORK(parse, 1)
WORK(solve, SLOWER)
WORK(print, 1)

int main(void) {
    parse();
    solve();
    print();
    return 0;
}
