/* The collector that Intel's ITT API loads. It turns tasks, pause and resume into marks that carry their own time. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

/* These have the layouts of ITT's binary interface, as far as they are used. */
typedef struct { unsigned long long parts[3]; } Id;
typedef struct { const char *text; void *reserved[4]; } Name;
typedef struct { int is_enabled; Name name; } Domain;
typedef struct { const char *name; void **pointer, *first, *idle; int group; } Call;
typedef struct {
    char magic[8];
    long versions[3], states[3];
    pthread_mutex_t mutex;
    void *library, *on_error, *path;
    Call *calls;
} Client;

typedef struct Overlapped { Id id; const Name *name; struct Overlapped *next; } Overlapped;

enum { DEEPEST = 256, ON_HOST = 1 };
static __thread const Name *tasks[DEEPEST];
static __thread unsigned depth;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Overlapped *overlapped;
static void *domains;
static char *path;

/* The program may close descriptors that it does not know, and reuse their numbers. So none is kept. */
static void mark(const char *verb, const char *name) {
    char line[256];
    struct timespec now;
    int error = errno, fifo, length;
    clock_gettime(CLOCK_REALTIME, &now);
    length = sprintf(line, "@%ld.%06ld %s %.*s\n", (long)now.tv_sec, now.tv_nsec / 1000, verb,
                     (int)(strcspn(name, "\n") < 200 ? strcspn(name, "\n") : 200), name);
    if (path && (fifo = open(path, O_RDWR | O_CLOEXEC)) >= 0) {
        while (write(fifo, line, length) < 0 && errno == EINTR) continue;
        close(fifo);
    }
    errno = error;
}

static int by_name(const void *one, const void *other) {
    return strcmp(((const Domain *)one)->name.text, ((const Domain *)other)->name.text);
}

/* Programs ask for the same name again and again. */
static Domain *domain_create(const char *text) {
    Domain wanted = {1, {text, {0}}}, *domain, **found;
    if (!text) return NULL;
    pthread_mutex_lock(&lock);
    if ((found = tfind(&wanted, &domains, by_name))) {
        domain = *found;
    } else if ((domain = malloc(sizeof wanted + strlen(text) + 1))) {
        *domain = wanted;
        domain->name.text = strcpy((char *)(domain + 1), text);
        tsearch(domain, &domains, by_name);
    }
    pthread_mutex_unlock(&lock);
    return domain;
}

static Name *string_handle_create(const char *text) {
    Domain *domain = domain_create(text);
    return domain ? &domain->name : NULL;
}

static void task_begin(Domain *domain, Id id, Id parent, const Name *name) {
    if (depth++ < DEEPEST && (tasks[depth - 1] = name)) mark("begin", name->text);
}

static void task_end(Domain *domain) {
    if (!depth) mark("end", "[a task]");
    else if (--depth < DEEPEST && tasks[depth]) mark("end", tasks[depth]->text);
}

/* A task that is known only by its function's address is no region, but `task_end` ends it too. */
static void task_begin_fn(Domain *domain, Id id, Id parent) { task_begin(domain, id, parent, NULL); }

static void task_begin_ex(Domain *domain, void *clock, unsigned long long time, Id id, Id parent, const Name *name) {
    task_begin(domain, id, parent, name);
}

static void task_begin_fn_ex(Domain *domain, void *clock, unsigned long long time, Id id, Id parent) {
    task_begin(domain, id, parent, NULL);
}

static void task_begin_overlapped(Domain *domain, Id id, Id parent, const Name *name) {
    Overlapped *task = name ? malloc(sizeof *task) : NULL;
    if (!task) return;
    mark("begin", name->text);
    pthread_mutex_lock(&lock);
    *task = (Overlapped){id, name, overlapped};
    overlapped = task;
    pthread_mutex_unlock(&lock);
}

static void task_end_overlapped(Domain *domain, Id id) {
    Overlapped **link = &overlapped, *task;
    pthread_mutex_lock(&lock);
    while ((task = *link) && memcmp(&task->id, &id, sizeof id)) link = &task->next;
    if (task) *link = task->next;
    pthread_mutex_unlock(&lock);
    mark("end", task ? task->name->text : "[a task]");
    free(task);
}

static void pause_scoped(int scope) { if (scope & ON_HOST) mark("pause", ""); }
static void resume_scoped(int scope) { if (scope & ON_HOST) mark("resume", ""); }
static void pause_all(void) { pause_scoped(ON_HOST); }
static void resume_all(void) { resume_scoped(ON_HOST); }

/* Each copy of ITT in the process calls this once. All other calls stay as they are without a collector. */
void __itt_api_init(Client *client, int groups) {
    static const struct { const char *name; void *function; } ours[] = {
        {"__itt_domain_create", domain_create},
        {"__itt_string_handle_create", string_handle_create},
        {"__itt_task_begin", task_begin},
        {"__itt_task_begin_ex", task_begin_ex},
        {"__itt_task_begin_fn", task_begin_fn},
        {"__itt_task_begin_fn_ex", task_begin_fn_ex},
        {"__itt_task_begin_overlapped", task_begin_overlapped},
        {"__itt_task_end", task_end},
        {"__itt_task_end_ex", task_end},
        {"__itt_task_end_overlapped", task_end_overlapped},
        {"__itt_pause", pause_all},
        {"__itt_pause_scoped", pause_scoped},
        {"__itt_resume", resume_all},
        {"__itt_resume_scoped", resume_scoped},
        {"__itt_detach", pause_all},
    };
    Call *call;
    size_t one;
    if (!path && getenv("PERFPLAN_MARKS")) path = strdup(getenv("PERFPLAN_MARKS"));
    for (call = client->calls; call->name; call++) {
        *call->pointer = call->idle;
        for (one = 0; one < sizeof ours / sizeof *ours; one++)
            if (!strcmp(call->name, ours[one].name)) *call->pointer = ours[one].function;
    }
}
