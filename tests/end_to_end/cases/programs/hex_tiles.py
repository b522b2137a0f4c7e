import re
from typing import List
from invar_runtime import post, pre

PATH = re.compile("(se|sw|nw|ne|w|e)*")


@pre(lambda line: PATH.fullmatch(line))
@post(lambda result, line: "".join(result) == line)
def directions(line: str) -> List[str]:
    found, at = [], 0
    while at < len(line):
        size = 2 if line[at] in "ns" else 1  # bug: size = 2 if line[at] in "ns" or line[at : at + 2] == "ew" else 1
        step = line[at : at + size]
        assert step in ("se", "sw", "nw", "ne", "w", "e")
        found.append(step)
        at += size
    return found
