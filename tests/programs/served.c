/* Without arguments, a server that warms up and then works for each request. `served ping` and `served ask` are its
 * clients. The socket is abstract, so it goes with the server. */
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

static volatile double sink;

#define WORK(name, milliseconds)                                                        \
    __attribute__((noinline)) void name(void) {                                         \
        for (clock_t end = clock() + milliseconds * CLOCKS_PER_SEC / 1000; clock() < end;) \
            for (int step = 0; step < 200000; step++) sink += step;                     \
    }
WORK(warm_up, 10)
WORK(serve, 40)

int main(int count, char **arguments) {
    struct sockaddr_un address = {AF_UNIX, "\0served"};
    int end = socket(AF_UNIX, SOCK_STREAM, 0);
    char request;
    if (count > 1) {
        if (connect(end, (struct sockaddr *)&address, sizeof address)) return 1;
        return !strcmp(arguments[1], "ask") && (write(end, "?", 1) != 1 || read(end, &request, 1) != 1);
    }
    warm_up();
    if (bind(end, (struct sockaddr *)&address, sizeof address) || listen(end, 8)) return 1;
    for (int client; (client = accept(end, 0, 0)) >= 0; close(client))
        if (read(client, &request, 1) == 1) {
            serve();
            send(client, "!", 1, MSG_NOSIGNAL);
        }
    return 1;
}
