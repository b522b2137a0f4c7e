"""Finding the examples in a docstring, which may be written in Markdown."""

import doctest
import re

_FENCE = re.compile(r"\s*(`{3,}|~{3,})([^`]*)")


def examples_in(docstring: str) -> list[doctest.Example]:
    """Raises `ValueError` for a malformed one. The fence that closes a code block is not part of any output."""
    lines = docstring.split("\n")
    opening, nested, is_output = "", 0, False
    for index, line in enumerate(lines):
        fence = _FENCE.fullmatch(line)
        if not fence:
            is_output = line.lstrip().startswith(">>>") or (is_output and bool(line.strip()))
        elif not opening:
            title = lines[index - 1].strip() if index else ""
            is_underline = set(line.strip()) == {"~"} and 0 < len(title) <= len(fence[1])
            opening = "" if is_output or is_underline else fence[1]
        elif not fence[1].startswith(opening):
            continue
        elif fence[2].strip() or nested:  # the example itself prints a code block
            nested += 1 if fence[2].strip() else -1
        else:
            lines[index], opening, is_output = "", "", False
    return doctest.DocTestParser().get_examples("\n".join(lines), "it")
