import pytest

from invar_python.static import check_rules

HELPERS = {
    "app/__init__.py": "from .checks import *",
    "app/checks.py": """
        import functools
        import invar_runtime as runtime
        from invar_runtime import pre, pre as needs
        from returns.result import Result

        Outcome = Result[int, str]
        positive = pre(lambda x: x > 0)
        explained = functools.partial(pre, lambda x: x > 0)

        def at_least(low):
            return pre(lambda x: x >= low)

        def small(function):
            checked = needs(lambda x: x < 9)(function)
            return checked

        def logged(function):
            return function
    """,
    "plain.py": "from loop import *\ndef pre(function): return function",
    "loop.py": "from plain import *",
}
CERTAIN, EVIDENT, POSSIBLE, NONE = (True, False, False), (False, True, False), (False, True, True), (False, False, True)


@pytest.mark.parametrize(
    ("imports", "decorator", "expected"),
    [
        ("from invar_runtime import post", "post(P)", CERTAIN),
        ("from invar import relates as r", "r(P)", CERTAIN),
        ("import invar_runtime as rt; need = rt.pre", "need(P)", CERTAIN),
        ("from invar_runtime import *", "relates_multi(P)", CERTAIN),
        ("import deal", "deal.ensure(P)", CERTAIN),
        ("from icontract import require", "require(P)", CERTAIN),
        ("try:\n from deal import pre\nexcept ImportError:\n pre = None", "pre(P)", CERTAIN),
        ("from app import needs", "needs(P)", CERTAIN),
        ("from .. import *", "pre(P)", CERTAIN),
        ("import app.checks", "app.checks.runtime.post(P)", CERTAIN),
        ("from app import positive", "positive", EVIDENT),
        ("from app import explained", "explained('why')", EVIDENT),
        ("from app import at_least", "at_least(1)", EVIDENT),
        ("from app import small", "small", EVIDENT),
        ("from invar_runtime import pre; mine = pre(P)", "mine", EVIDENT),
        ("from app import logged", "logged", POSSIBLE),
        ("from plain import pre", "pre", NONE),
        ("from plain import *", "unknown", NONE),
        ("from invar_runtime import raises", "raises(ValueError)", NONE),
        ("from invar_runtime import post; from web import app", "app.post('/')", NONE),
    ],
)
@pytest.mark.zoned
def test_contracts_are_found_by_resolved_name(scan, imports, decorator, expected):
    for _ in ("cold", "warm"):
        result = scan(HELPERS | {"app/core/a.py": f"{imports}\n@{decorator}\ndef f(x): ..."}, "app/core")
        [function] = result.project.files["app/core/a.py"].functions
        is_missing = "missing_contract" in [issue.code for issue in check_rules(result).issues]
        assert (function.has_contract, function.may_have_contract, is_missing) == expected


@pytest.mark.zoned
def test_a_contract_applied_by_assignment(scan):
    source = """
        from invar_runtime import pre
        def f(x): ...
        def g(x): ...
        def h(x): ...
        f = pre(lambda x: x > 0)(f)
        safe = pre(lambda x: x > 0)(g)
        decorator = pre(h)
    """
    result = scan({"core/a.py": source})
    assert {each.name for each in result.project.selected[0].functions if each.may_have_contract} == {"f", "g", "safe"}
    assert [each.subject for each in check_rules(result).issues if each.code == "missing_contract"] == ["core/a.py::h"]


def test_names_lines_and_docstrings(scan):
    source = """
        '>>> 1'
        from typing import overload
        class Cart:
            '>>> 2'
            @property
            def total(self): 'no example'
            @total.setter
            def total(self, value): '>>> 3'
        @overload
        def f(x: int): ...
        def f(x): '>>> 4'
        async def f(x):
            def inner(): '>>> 5'
            class Local:
                def method(self): ...
    """
    [file] = scan({"a.py": source}).project.selected
    assert [(each.name, each.line, each.is_nested) for each in file.functions] == [
        ("Cart.total", 6, False),
        ("Cart.total.setter", 8, False),
        ("f@11", 11, False),
        ("f", 12, False),
        ("f.<locals>.inner", 13, True),
        ("f.<locals>.Local.method", 15, True),
    ]
    owners = [(each.owner, each.line) for each in file.docstrings]
    assert owners == [("", 1), ("Cart", 4), ("Cart.total.setter", 8), ("f@11", 11), ("f.<locals>.inner", 13)]


def test_zones_with_no_settings(scan):
    contracted = "from app import needs\n@needs(P)\ndef f(): ..."
    cases = {
        "src/x/core/deep/a.py": ("", "other"),
        "core/shell/a.py": (contracted, "other"),
        "a.py": (contracted, "other"),
        "b.py": ("from returns.io import IOResult\ndef f() -> 'IOResult[int, str]': ...", "other"),
        "test_a.py": ("", "tests"),
        "core/test_scores.py": ("", "tests"),
        "tests/core/a.py": ("", "tests"),
    }
    files = scan(HELPERS | {path: text for path, (text, _) in cases.items()}, ".", "tests").project.files
    assert {path: files[path].zone for path in cases} == {path: zone for path, (_, zone) in cases.items()}


def test_zones_from_settings(scan):
    settings = "[guard]\ncore_paths = ['./lib/', 'build/x']\nshell_paths = ['lib/io']\nshell_patterns = ['*_cli.py']"
    zones = {"lib/a.py": "core", "lib/io/a.py": "shell", "lib/a_cli.py": "shell", "core/a.py": "other"}
    zones |= {"library/a.py": "other", "build/x/a.py": "core"}
    files = scan(dict.fromkeys(zones, "") | {"invar.toml": settings}).project.files
    assert {path: file.zone for path, file in files.items()} == zones


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        ("max_examples = 5", "other other other"),
        ("require_doctests = true", "core shell other"),
        ("max_file_lines = 300", "core shell other"),
        ("core_paths = ['app/core']", "other shell core"),
        ("core_paths = []\nshell_paths = []", "other other other"),
    ],
)
def test_a_table_about_zones_has_the_default_paths_of_invar_tools(scan, table, expected):
    paths = ["src/core/a.py", "shell/a.py", "app/core/a.py"]
    files = scan(dict.fromkeys(paths, "") | {"invar.toml": f"[guard]\n{table}"}).project.files
    assert [files[path].zone for path in paths] == expected.split()


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        ("", set()),
        ("core_paths = ['lib']", set()),
        ("style_paths = ['lib']", set()),
        ("style_paths = ['app']", {"file_size", "dead_param", "mock_leak"}),
        ("max_file_lines = 100", {"file_size"}),
        ("severity_overrides = { dead_param = 'error' }", {"dead_param"}),
    ],
)
def test_style_applies_where_it_was_asked_for(scan, table, expected):
    source = "from unittest import mock\ndef f(a: int, b: int) -> int:\n    return a\n" + "X = 1\n" * 700
    report = check_rules(scan({"app/a.py": source, "invar.toml": f"[guard]\n{table}"}))
    assert {issue.code for issue in report.issues} == expected
