import re
import subprocess
import sys

PROGRAM = """\
from invar_runtime import Positive, must_use, post, pre, raises, relates, skip_property_test, strategy
from invar_runtime import agrees_with, idempotent, order_independent, round_trip

@round_trip(len, when=lambda n: n < 9)
@agrees_with(lambda n, text: n * text)
@idempotent
@order_independent(of=("n", "text"))
@must_use
@skip_property_test("slow")
@strategy(n={"min_value": 1})
@raises(ValueError)
@relates(lambda n, result: len(result) >= n)
@pre(lambda n: n > 0, "why")
@post(lambda result: len(result) > 0)
def repeat(n: int, *, text: str = "x") -> str:
    return text * n

class Box:
    @property
    @post(Positive)
    def size(self) -> int:
        return 1

good: str = repeat(Box().size, text="y")
repeat("1")  # wrong
repeat(1, "y")  # wrong
number: int = repeat(1)  # wrong
text: str = Box().size  # wrong
"""


def test_mypy_sees_through_the_decorators(tmp_path):
    (tmp_path / "user.py").write_text(PROGRAM)
    done = subprocess.run(
        [sys.executable, "-m", "mypy", "--strict", "user.py"], cwd=tmp_path, capture_output=True, text=True
    )
    flagged = {int(line) for line in re.findall(r"^user\.py:(\d+): error", done.stdout, re.MULTILINE)}
    marked = {number for number, line in enumerate(PROGRAM.splitlines(), 1) if "# wrong" in line}
    assert flagged == marked, done.stdout + done.stderr
