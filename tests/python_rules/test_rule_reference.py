import runpy
from pathlib import Path


def test_the_page_is_current():
    script = runpy.run_path(str(Path(__file__).with_name("rule_reference.py")))
    page = script["PAGE"].read_text(encoding="utf-8")
    assert page == script["render"](), f"docs/rules.md is stale. Run `{script['COMMAND']}`"
