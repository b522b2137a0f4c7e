import re

import pytest

from workspace import ROOT

PAGE = (ROOT / "docs/plugins.md").read_text(encoding="utf-8")
MORE_RULES = """
@hookimpl(specname="invar_rules")
def invar_more_rules():
    yield from (bare_million, legacy_call)
"""


@pytest.mark.zoned
def test_the_examples_work_as_local_plugins(sandbox):
    *rules, operation = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)
    sandbox.write(
        {
            ".rules.py": "\n".join([*rules, MORE_RULES]),
            ".greet.py": operation,
            "invar.toml": 'local_plugins = [".rules.py", ".greet.py"]',
            "legacy/tax.py": "def rate():\n    return 1\n",
            "core/a.py": "from legacy.tax import rate\n\nassert rate() < 1000000\n",
        }
    )
    ran = sandbox.invar("guard", "--static", "--fix", "--json")
    assert [len(ran.issues(code)) for code in ("bare_assert", "legacy_call", "bare_million")] == [1, 1, 0]
    assert (sandbox.root / "core/a.py").read_text().endswith("< 1_000_000\n")
    assert sandbox.invar("greet", "Ada").json == {"text": "Hello, Ada"}
