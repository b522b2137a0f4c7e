"""Seeded damage to text and to JSON data, for fuzzing."""

import copy
import os
from random import Random

# Raise it for a longer hunt: INVAR_FUZZ=50 pytest tests/end_to_end/test_fuzzing.py
EFFORT = int(os.environ.get("INVAR_FUZZ", "1"))

ODD_VALUES = (
    *(None, True, False, 0, -1, 2, 1.5, 10**30, -(10**400), 1e308, float("nan"), float("inf")),
    *("", " ", "x", "é\0\n", "\ud800", "../..", "*", "(", "a.b.c", "{}", "9999-99-99", "0001-01-01T00:00:00+23:00"),
    *([], [[]], [None], [0], ["x"], ["x", "x"], [{}], {}, {"": None}, {"x": 1}, {"x": {}}, {"x": []}),
)
ODD_TEXTS = (
    *"\0\t\n\r\f\x1c\x85\u2028\ufeff\u0301²İß😀",
    *"\"'`\\#@:;,.=*&!|?%/()[]{}<>- ",
    *("\r\n", '"""', "```", "---", "--", "/*", "<!--", "-->", "$$", "9" * 5000, "[" * 1500, "(" * 300, "1e999"),
)


def times(count, seed):
    """One source of randomness, `count` times over."""
    return [Random(f"{seed}{EFFORT}")] * (count * EFFORT)


def damaged_text(text, random):
    for _ in range(random.randint(1, 3)):
        start, other = random.randint(0, len(text)), random.randint(0, len(text))
        end = start + random.choice([0, 0, 1, 3, 20])
        text = text[:start] + random.choice(["", text[other : other + 15], *random.sample(ODD_TEXTS, 4)]) + text[end:]
    return text


def damaged_data(data, random):
    """A copy in which one value is gone, is odd, or has come from elsewhere in the data."""
    holder = [copy.deepcopy(data)]
    places = list(_places(holder))
    (parent, key), (other, other_key) = random.choice(places), random.choice(places)
    if parent is not holder and random.random() < 0.15:
        del parent[key]
    else:
        parent[key] = copy.deepcopy(other[other_key] if random.random() < 0.2 else random.choice(ODD_VALUES))
    return holder[0]


def _places(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from _places(value[key])
