import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

PROGRAM = Path(__file__).parent / "cases/typed_contracts.py"
MARKED = {number for number, line in enumerate(PROGRAM.read_text().splitlines(), 1) if "# wrong" in line}
PAGES = [Path(__file__).parents[2] / "docs" / name for name in ("contracts.md", "laws.md")]


@pytest.fixture
def check(tmp_path, monkeypatch):
    """Runs a type checker on the program and on the manual's examples, and gives the lines that it flags."""
    shutil.copy(PROGRAM, tmp_path / "user.py")
    for page in PAGES:
        blocks = re.findall(r"^```python\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)
        (tmp_path / f"{page.stem}.py").write_text("\n".join(blocks))
    # An example may import a name that an earlier one did.
    settings = {"typeCheckingMode": "strict", "reportUnusedImport": False}
    (tmp_path / "pyrightconfig.json").write_text(json.dumps(settings))
    monkeypatch.setenv("PYRIGHT_PYTHON_IGNORE_WARNINGS", "1")  # or it asks PyPI for a newer release

    def run(*arguments):
        done = subprocess.run([sys.executable, "-m", *arguments, "."], cwd=tmp_path, capture_output=True, text=True)
        places = re.findall(r"(\w+)\.py:(\d+)(?::\d+ -|:) error", done.stdout)
        return {(file, int(line)) for file, line in places}, done.stdout + done.stderr

    return run


@pytest.mark.parametrize("checker", [("mypy", "--strict"), ("pyright", "--pythonpath", sys.executable)])
def test_a_strict_checker_accepts_contracts_and_sees_through_them(check, checker):
    flagged, output = check(*checker)
    assert flagged == {("user", line) for line in MARKED}, output
