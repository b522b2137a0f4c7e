"""Comparing output, with the three option flags that pytest adds to doctest's."""

import doctest
import re
from decimal import Decimal

ALLOW_UNICODE = doctest.register_optionflag("ALLOW_UNICODE")
ALLOW_BYTES = doctest.register_optionflag("ALLOW_BYTES")
NUMBER = doctest.register_optionflag("NUMBER")

_PREFIXES = {ALLOW_UNICODE: re.compile(r"""\b[uU](?=[rR]?['"])"""), ALLOW_BYTES: re.compile(r"""\b[bB](?=[rR]?['"])""")}
_FLOAT = re.compile(r"[+-]?(?:(?:\d+\.\d*|\.\d+)(?:[eE][+-]?\d{1,3})?|\d+[eE][+-]?\d{1,3})")


class DoctestChecker(doctest.OutputChecker):
    def check_output(self, want: str, got: str, optionflags: int) -> bool:
        if super().check_output(want, got, optionflags):
            return True
        for flag, prefix in _PREFIXES.items():
            if optionflags & flag:
                want, got = prefix.sub("", want), prefix.sub("", got)
        if optionflags & NUMBER:
            got = _with_numbers_as_written(want, got)
        return super().check_output(want, got, optionflags)


def _with_numbers_as_written(want: str, got: str) -> str:
    """Floats that are within one unit of the last written digit take the spelling that the example has."""
    written = _FLOAT.findall(want)
    if len(written) != len(_FLOAT.findall(got)):
        return got
    remaining = iter(written)

    def respell(found: re.Match[str]) -> str:
        wanted = next(remaining)
        unit = Decimal(1).scaleb(int(Decimal(wanted).as_tuple().exponent))
        return str(wanted if abs(Decimal(wanted) - Decimal(found[0])) <= unit else found[0])

    return _FLOAT.sub(respell, got)
