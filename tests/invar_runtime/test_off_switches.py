import os
import subprocess
import sys

import pytest

PROGRAM = """
from invar_runtime import InvariantViolation, invariant, post, pre, raises, relates

def echo(n):
    return n

decorators = [pre(lambda n: n > 0), post(lambda result: result > 0), raises(KeyError), relates(lambda n, result: n)]
print(*{"unwrapped" if decorate(echo) is echo else "wrapped" for decorate in decorators})
try:
    invariant(False)
except InvariantViolation:
    print("raised")
"""


@pytest.mark.parametrize(
    ("flags", "setting", "expected"),
    [
        ([], "", ["wrapped", "raised"]),
        ([], "1", ["wrapped", "raised"]),
        (["-O"], "1", ["unwrapped"]),
        ([], "0", ["unwrapped"]),
        ([], "False", ["unwrapped"]),
    ],
)
def test_off_switches(flags, setting, expected):
    variables = {**os.environ, "INVAR_CHECK": setting, "PYTHONOPTIMIZE": ""}
    output = subprocess.check_output([sys.executable, *flags, "-c", PROGRAM], env=variables, text=True)
    assert output.split() == expected
