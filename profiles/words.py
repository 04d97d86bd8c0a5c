"""Counts the words of a made-up text, from a list of them all or as they come."""

import sys
from collections import Counter


def read_words(count):
    return (f"word{number * number % 5003}" for number in range(count))


def read_all(count):
    return list(read_words(count))


words = {"list": read_all, "stream": read_words}[sys.argv[1]](150_000)
print(Counter(words).most_common(1))
