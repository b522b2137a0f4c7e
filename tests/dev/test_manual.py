import re

from invar_core import Kernel
from workspace import ROOT

PAGE = (ROOT / "docs/plugins.md").read_text(encoding="utf-8")


def test_the_reference_covers_every_hook(tmp_path):
    assert set(re.findall(r"^\| `(invar_\w+)`", PAGE, re.MULTILINE)) == set(Kernel(tmp_path).registry.hook_names)


def test_the_examples_work_as_local_plugins(sandbox):
    rule, operation = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)[:2]
    settings = 'local_plugins = [".rule.py", ".greet.py"]'
    sandbox.write({".rule.py": rule, ".greet.py": operation, "invar.toml": settings, "core/a.py": "assert 1\n"})
    assert len(sandbox.invar("guard", "--static", "--json").issues("bare_assert")) == 1
    assert sandbox.invar("greet", "Ada").json == {"text": "Hello, Ada"}
