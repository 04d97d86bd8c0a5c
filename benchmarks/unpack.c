/* Packs some text with zlib, or under -DBZIP2 with bzip2, and unpacks it.
   The argument is the percentage of the usual unpacking. */
#include <stdio.h>
#include <stdlib.h>

#ifdef BZIP2
#include <bzlib.h>
typedef unsigned uLongf;
#define compress(...) BZ2_bzBuffToBuffCompress(__VA_ARGS__, 9, 0, 0)
#define uncompress(...) BZ2_bzBuffToBuffDecompress(__VA_ARGS__, 0, 0)
#define PACKINGS 20
#define SIZE (1 << 17)
#else
#include <zlib.h>
#define PACKINGS 1
#define SIZE (1 << 20)
#endif

static unsigned char text[SIZE + 16], packed[SIZE], unpacked[SIZE];

int main(int count, char **arguments) {
    uLongf packed_size = SIZE, size = SIZE;
    for (int at = 0; at < SIZE;) at += sprintf((char *)text + at, "%o ", rand() % (1 + rand() % 4000));
    for (int round = 0; round < PACKINGS; round++)
        if (compress(packed, &packed_size, text, SIZE)) return 1;
    for (int round = 0; round < atoi(arguments[count - 1]) / 7; round++)
        if (uncompress(unpacked, &size, packed, packed_size)) return 1;
    return 0;
}
