import pytest

from invar_core import Context, Kernel, Rule
from invar_python.static import check_rules, scan_project
from invar_python_rules import reach

pytestmark = pytest.mark.zoned


@pytest.fixture
def found(sandbox):
    def run(rule, files):
        kernel = Kernel(sandbox.write(files).root)
        report = check_rules(scan_project(Context(kernel=kernel, base=kernel.root), []))
        assert not report.checks
        return {each.subject: each.message for each in report.issues if each.code == rule}

    return run


@pytest.mark.parametrize(
    "rule", [each for each in vars(reach).values() if isinstance(each, Rule)], ids=lambda r: r.name
)
def test_examples(found, rule):
    assert found(rule.name, {"shell/a.py": rule.bad})
    assert not found(rule.name, {"shell/a.py": rule.good})


def test_purity_follows_helpers_and_notices_their_edits(found):
    files = {
        "core/a.py": "from util import outer as o, pure\ndef f(): return o()\ndef g(): return pure()",
        "util.py": "import subprocess as s\ndef outer(): inner()\ndef inner(): outer(), s.run([])\ndef pure(): ...",
    }
    [(subject, message)] = found("impure_call", files).items()
    assert subject == "core/a.py::f"
    assert message.endswith("f -> util.outer -> util.inner -> subprocess.run")
    assert not found("impure_call", {"util.py": "def outer(): ...\ndef pure(): ..."})
    assert not found("impure_call", {**files, "invar.toml": "[guard]\npurity_pure = ['inner']"})


def test_imports_are_followed_unless_for_types(found):
    files = {
        "shell/db.py": "import os\nclass Db: ...",
        "core/a.py": "from shell.db import Db",
        "core/b.py": "import typing as t\nif t.TYPE_CHECKING:\n    from shell.db import Db",
    }
    assert list(found("forbidden_import", files)) == ["core/a.py"]


def test_exports(found):
    files = {
        "shell/a.py": "def used(): ...\ndef tested(): ...\ndef dead(): dead()",
        "app.py": "from shell import a\na.used()\ndef dead(): ...\ndead()",
        "tests/test_a.py": "from shell.a import tested",
    }
    assert list(found("dead_export", files)) == ["shell/a.py::dead"]
    assert list(found("test_only_export", files)) == ["shell/a.py::tested"]


def test_must_use_across_modules(found):
    files = {
        "a.py": "from invar_runtime import must_use as m\n@m('why')\ndef check(): return []",
        "b.py": "from a import check as c\ndef f(): c()\ndef g(): return c()",
    }
    assert list(found("must_use_ignored", files)) == ["b.py::f"]


def test_io_through_a_helper_is_io(found):
    files = {
        "shell/a.py": "from util import say\ndef f(x): say(x)\ndef g(x): return x.upper()\ndef h(db): db.save()",
        "util.py": "def say(x): print(x)",
    }
    assert list(found("shell_pure_logic", files)) == ["shell/a.py::g"]
