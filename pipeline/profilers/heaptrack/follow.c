/* heaptrack unsets its variables as it starts, and so would measure a wrapper and miss the program. This keeps them. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int has_started;

/* After an exec, heaptrack would write over the start of this process's recording, and leave the rest. */
static void remove_recording(const char *pattern)
{
    char path[4096];
    snprintf(path, sizeof path, "%.*s%d", (int)strlen(pattern) - 2, pattern, (int)getpid());
    unlink(path);
}

int unsetenv(const char *name)
{
    const char *pattern = getenv("DUMP_HEAPTRACK_OUTPUT");
    if (!has_started && pattern && !strcmp(name, "LD_PRELOAD"))
        return 0;
    if (!has_started && pattern && !strcmp(name, "DUMP_HEAPTRACK_OUTPUT")) {
        has_started = 1;
        remove_recording(pattern);
        return 0;
    }
    return ((int (*)(const char *))dlsym(RTLD_NEXT, "unsetenv"))(name);
}
