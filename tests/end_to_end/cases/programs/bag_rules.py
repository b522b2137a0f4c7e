import re
from typing import Dict, Tuple
from icontract import ensure, require

RULE_RE = re.compile(r"(\w+ \w+) bags contain (no other bags|[1-9][0-9]* \w+ \w+ bags?(, [1-9][0-9]* \w+ \w+ bags?)*)\.", re.ASCII)


@require(lambda line: RULE_RE.fullmatch(line) is not None)
@ensure(lambda result: all(count > 0 for count in result[1].values()))
def parse_rule(line: str) -> Tuple[str, Dict[str, int]]:
    match = RULE_RE.fullmatch(line)
    assert match
    contents = {}
    if match[2] != "no other bags":
        for part in match[2].split(", "):
            count, shade, colour, _ = part.split(" ")
            contents[f"{shade} {colour}"] = int(count)  # bug: contents[f"{shade} {colour}"] = int(count[-1])
    return match[1], contents
