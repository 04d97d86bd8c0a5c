// At -O2 all of this but the two `step` is inlined into main. The loops do 4, 3, 2, 1, 3 and 1 parts of the work.
#define SPIN(parts) for (volatile long i = 0; i < (parts) * count; i = i + 1)
#define INLINE inline __attribute__((always_inline))

static long count = 60000000;

namespace physics {
template <typename T> INLINE void force(T) { SPIN(4); }
}
static INLINE void drift() { SPIN(3); }
__attribute__((noinline)) void step(int) { SPIN(2); }
__attribute__((noinline)) void step(double) { SPIN(1); }

int main(int argc, char **) {
    auto first = [](int) __attribute__((always_inline)) { SPIN(3); };
    auto second = [](int) __attribute__((always_inline)) { SPIN(1); };
    physics::force(argc);
    drift();
    step(argc);
    step(1.0 * argc);
    first(argc);
    second(argc);
}
