import re
import deal


def expand(code: str) -> str:
    return "".join(letter * int(count) for count, letter in re.findall(r"([0-9]+)([a-z])", code))


@deal.pre(lambda code: re.fullmatch(r"([1-9][a-z])*", code) is not None)
@deal.ensure(lambda code, result: expand(result) == expand(code))
def merge_runs(code: str) -> str:
    merged = ""
    for count, letter in re.findall(r"([0-9])([a-z])", code):
        if merged.endswith(letter):
            head = merged[:-1].rstrip("0123456789")  # bug: head = merged[:-2]
            merged = f"{head}{int(merged[len(head) : -1]) + int(count)}{letter}"
        else:
            merged += count + letter
    return merged
