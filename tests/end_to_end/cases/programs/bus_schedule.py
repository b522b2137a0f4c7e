import re
from typing import List, Set, Tuple
from icontract import ensure, require


@require(lambda lines: len(lines) == 2)
@require(lambda lines: re.fullmatch(r"[0-9]+", lines[0]))
@require(lambda lines: re.fullmatch(r"([1-9][0-9]*|x)(,([1-9][0-9]*|x))*", lines[1]))
@ensure(lambda result: all(bus > 0 for bus in result[1]))
def parse_notes(lines: List[str]) -> Tuple[int, Set[int]]:
    buses = [part for part in lines[1].split(",") if part != "x"]  # bug: buses = lines[1].replace(",x", "").split(",")
    return int(lines[0]), set(map(int, buses))
