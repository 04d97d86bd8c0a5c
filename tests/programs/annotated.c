/* Annotated for VTune, with Intel's own header and library. */
#include <ittnotify.h>
#include <time.h>

static volatile double sink;

#define WORK(name)                                                                \
    __attribute__((noinline)) void name(void) {                                   \
        for (clock_t end = clock() + CLOCKS_PER_SEC / 10; clock() < end;)         \
            for (int step = 0; step < 50000; step++) sink += step + sizeof #name; \
    }
WORK(prepare)
WORK(iterate_once)

int main(void) {
    __itt_domain *domain = __itt_domain_create("example");
    __itt_pause();
    prepare();
    __itt_resume();
    __itt_task_begin(domain, __itt_null, __itt_null, __itt_string_handle_create("solve"));
    for (int step = 0; step < 2; step++) {
        __itt_id id = __itt_id_make(&step, step);
        __itt_task_begin_overlapped(domain, id, __itt_null, __itt_string_handle_create("exchange"));
        __itt_task_begin(domain, __itt_null, __itt_null, __itt_string_handle_create("step"));
        __itt_task_end_overlapped(domain, id);
        iterate_once();
        __itt_task_end(domain);
    }
    __itt_task_end(domain);
    return 0;
}
