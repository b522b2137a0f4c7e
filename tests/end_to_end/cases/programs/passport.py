import re
from typing import Dict
import deal

FIELD = r"(byr|iyr|hgt|ecl):[#a-z0-9]+"


def is_passport(text: str) -> bool:
    return all(re.fullmatch(FIELD, part) for part in text.split(" "))


@deal.pre(lambda text: is_passport(text))
@deal.post(lambda result: isinstance(result, bool))
def has_valid_height(text: str) -> bool:
    fields: Dict[str, str] = dict(part.split(":") for part in text.split(" "))
    height = fields.get("hgt", "")
    if height.endswith("cm") and height[:-2].isdigit():  # bug: if height.endswith("cm"):
        return 150 <= int(height[:-2]) <= 193
    return False
