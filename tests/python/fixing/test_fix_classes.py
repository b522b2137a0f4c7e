"""A class's sequence of calls as a doctest."""

import ast

CLASSES = '''
from invar_runtime import invariant

STEP = 1

@invariant(lambda self: self.n >= 0)
class Counter:
    def __init__(self) -> None:
        self.n = 1

    def down(self) -> int:
        self.n = max(self.n - 1, -STEP)
        return self.n

@invariant(lambda self: self.n >= 0)
class Halted:
    """Raises half-way."""

    def __init__(self) -> None:
        self.n = 0

    def down(self, is_due: bool) -> None:
        if is_due:
            self.n -= STEP
            raise ValueError("empty")
'''


def test_a_sequence_becomes_a_doctest_that_notices_the_bug_again(sandbox):
    sandbox.write({"stock.py": CLASSES, "pyproject.toml": "[tool.invar.guard]\nmax_examples = 10\nmax_paths = 2\n"})
    assert len(sandbox.invar("guard", "--json").issues("invariant_broken")) == 2
    sandbox.write({"stock.py": CLASSES.replace("STEP = 1", "STEP = 0")})
    assert sandbox.invar("guard", "--fix").exit_code == 0

    text = (sandbox.root / "stock.py").read_text()
    assert [ast.get_docstring(each) for each in ast.parse(text).body if isinstance(each, ast.ClassDef)] == [
        ">>> it = Counter()\n>>> it.down()\n0\n>>> it.down()\n0",
        "Raises half-way.\n\n>>> it = Halted()\n>>> it.down(True)\n"
        "Traceback (most recent call last):\n    ...\nValueError: empty\n>>> vars(it)\n{'n': 0}",
    ]
    assert "There is nothing that --fix can fix." in sandbox.invar("guard", "--fix").stdout
    sandbox.write({"stock.py": text.replace("STEP = 0", "STEP = 1")})
    doctests = sandbox.invar("guard", "--json").checks("doctest")
    assert [each["outcome"] for each in doctests.values()] == ["violated"] * 2
