/* hoard MEGABYTES [wait]: holds that much and a quarter more at its peak, leaks the quarter, and churns 30 MB. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

char *volatile last;

#define TAKE(bytes) (memset(last = malloc(bytes), 1, bytes), last)

__attribute__((noinline)) void churn(void) { for (int i = 0; i < 3000; i++) free(TAKE(10000)); }
__attribute__((noinline)) void leak(size_t bytes) { TAKE(bytes); }
static inline __attribute__((always_inline)) char *hold(size_t bytes) { return TAKE(bytes); }

int main(int count, char **words)
{
    const char *rank = getenv("PMI_RANK");
    size_t bytes = atol(words[1]) * 1000000 * (rank ? atoi(rank) + 1 : 1);
    churn();
    leak(bytes / 4);
    char *volatile held = hold(bytes);
    if (count > 2) puts("holding"), fflush(stdout), pause();
    free(held);
    puts("done");
}
