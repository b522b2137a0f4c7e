import doctest
import re
import runpy
from pathlib import Path

import pytest

import invar_runtime

ROOT = Path(__file__).parents[2]


def blocks(page, language):
    return "\n".join(re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text("utf-8"), re.M | re.S))


@pytest.mark.parametrize("page", ["docs/contracts.md", "invar_runtime/README.md"])
def test_the_examples_run_and_print_what_the_page_shows(page, tmp_path):
    module = tmp_path / "examples.py"
    module.write_text(blocks(page, "python"), "utf-8")
    session = doctest.DocTestParser().get_doctest(blocks(page, "pycon"), runpy.run_path(str(module)), page, page, 0)
    results = doctest.DocTestRunner(verbose=False).run(session)
    assert results.attempted > 0
    assert results.failed == 0


def test_the_manual_names_everything_public():
    words = set(re.findall(r"\w+", (ROOT / "docs/contracts.md").read_text("utf-8")))
    assert set(invar_runtime.__all__) <= words
