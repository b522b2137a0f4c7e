import re
from typing import List
from icontract import ensure, require

ENTRY_RE = re.compile(r"^(?P<low>[1-9][0-9]*)-(?P<high>[1-9][0-9]*) (?P<letter>[a-z]): (?P<password>[a-z]+)\Z")


@require(lambda lines: all(ENTRY_RE.match(line) for line in lines))
@ensure(lambda lines, result: 0 <= result <= len(lines))
def count_valid(lines: List[str]) -> int:
    count = 0
    for line in lines:
        entry = ENTRY_RE.match(line)
        assert entry is not None
        password, low, high = entry["password"], int(entry["low"]), int(entry["high"])
        first = password[low - 1 : low] == entry["letter"]
        second = password[high - 1 : high] == entry["letter"]  # bug: second = high <= len(password) + 1 and password[high - 1] == entry["letter"]
        count += first != second
    return count
