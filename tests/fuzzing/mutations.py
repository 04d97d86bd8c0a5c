"""Damages a sample at random: its bytes, its words, its lines, or the values in its JSON."""

import json
import re
from contextlib import suppress

WORDS = [
    *(b"", b"0", b"-1", b"1e999", b"nan", b"inf", b"1,5", b"0x", b"9" * 25, b"9" * 400, b"9" * 5000, b"null", b"~"),
    *(
        b"\0",
        b"\xff",
        b"\r",
        b"\t",
        b"\n",
        b"\x0c",
        b"\\ud800",
        b"[" * 1200,
        b"a/" * 1200,
        b"${{ n }}",
        b"${{",
        b"(?i)",
    ),
    *(sign.encode() for sign in " ;:,.-=*&!|#%@$?^+'\"\\/()[]{}<>é²٣\ufeff\u2028\xa0"),
]
VALUES = [
    None,
    True,
    0,
    -1,
    1.5,
    2**70,
    10**400,
    1e308,
    float("nan"),
    "",
    "x",
    "\ud800",
    "\0",
    [],
    [[]],
    [7],
    {},
    {"": 0},
]
_WORD = re.compile(rb"\w+|.", re.DOTALL)


def mutate(data, random, repeats=3):
    """A piece may be repeated so many times, which shows a pattern that backtracks."""
    with suppress(ValueError, RecursionError):
        if random.random() < 0.6:
            return json.dumps(_change_value(json.loads(data), random)).encode() + b"\n"
    for _ in range(random.choice([1, 1, 2, 3])):
        pieces = random.choice([_WORD.findall(data), _WORD.findall(data), data.splitlines(keepends=True)]) or [b""]
        start = random.randrange(len(pieces))
        end = start + random.choice([0, 1, 1, 1, 2, 4])
        others = [
            *random.choices(WORDS, k=5),
            b"",
            random.choice(pieces),
            random.randbytes(1),
            b"".join(pieces[start:end])[:100] * repeats,
        ]
        is_cut = random.random() < 0.08
        data = b"".join(pieces[:start] if is_cut else [*pieces[:start], random.choice(others), *pieces[end:]])
    return data


def _change_value(value, random):
    if not value or not isinstance(value, dict | list) or random.random() < 0.1:
        return random.choice(VALUES)
    key = random.choice(list(value) if isinstance(value, dict) else range(len(value)))
    if random.random() < 0.1:
        del value[key]
    else:
        value[key] = _change_value(value[key], random)
    return value
