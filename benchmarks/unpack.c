/* Packs some text with zlib and unpacks it. The argument is the percentage of the usual unpacking. */
#include <stdio.h>
#include <stdlib.h>
#include <zlib.h>

#define SIZE (1 << 20)

static unsigned char text[SIZE + 16], packed[SIZE], unpacked[SIZE];

int main(int count, char **arguments) {
    uLongf packed_size = SIZE, size = SIZE;
    for (int at = 0; at < SIZE;) at += sprintf((char *)text + at, "%o ", rand() % (1 + rand() % 4000));
    if (compress(packed, &packed_size, text, SIZE)) return 1;
    for (int round = 0; round < atoi(arguments[count - 1]) / 7; round++)
        if (uncompress(unpacked, &size, packed, packed_size)) return 1;
    return 0;
}
