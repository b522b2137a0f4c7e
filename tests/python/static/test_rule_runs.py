import ast
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from invar_core import Outcome, Severity, UsageError
from invar_python.static import check_rules
from invar_python.static.scanning import store

pytestmark = pytest.mark.zoned

IMPURE = "import os\ndef f():\n    print(1)\n"
WATCHED = ("missing_contract", "forbidden_import", "impure_call", "no_eval")
LOCAL_RULE = """
    import ast, os
    from invar_core import Severity, hookimpl
    from invar_python import Finding, rule

    @rule(severity=Severity.WARN, category="style", reason="", bad="", good="", next_step="Remove it.")
    def no_assert(module):
        for node in module.nodes(ast.Assert):
            {}

    @hookimpl
    def invar_rules():
        yield no_assert
"""


def with_rule(statement):
    return {"invar.toml": "local_plugins = ['.rules.py']", ".rules.py": LOCAL_RULE.format(statement)}


def found(result, **options):
    issues = (issue for issue in check_rules(result, **options).issues if issue.code in WATCHED)
    return [(issue.location.file, issue.code, issue.severity) for issue in issues]


@pytest.fixture
def parsed(monkeypatch):
    paths, real = [], ast.parse
    monkeypatch.setattr(ast, "parse", lambda *given, **options: paths.extend(given[1:2]) or real(*given, **options))
    return paths


def test_only_edited_files_are_parsed(scan, parsed):
    cold = check_rules(scan({"core/a.py": IMPURE, "core/b.py": ""}))
    assert check_rules(scan()) == cold
    scan({"core/b.py": "X = 1"})
    assert parsed == ["core/a.py", "core/b.py", "core/b.py"]


def test_no_cache_writes_nothing(sandbox, scan):
    scan({"a.py": ""}, use_cache=False)
    assert not (sandbox.root / ".invar").exists()


def test_findings_follow_a_re_export(scan):
    files = {"core/a.py": "from kit import pre\n@pre(P)\ndef f(): '>>> 1'", "kit.py": "from deal import pre"}
    assert found(scan(files)) == []
    assert found(scan({"kit.py": "from other import pre"})) == [("core/a.py", "missing_contract", Severity.BLOCK)]


def test_findings_follow_the_rules_code(scan):
    for word in ("one", "two"):
        [issue] = check_rules(scan({"a.py": "assert 1"} | with_rule(f"yield Finding(node, '{word}')"))).issues
        assert (issue.message, issue.remediations[0].description) == (word, "Remove it.")


@pytest.mark.parametrize("statement", ["yield 1 / 0", "yield 'text'", "raise SystemExit"])
def test_a_rule_that_raises_is_named_and_stops_no_other(scan, statement):
    report = check_rules(scan({"core/a.py": "import os\nassert 1"} | with_rule(statement)))
    assert [(check.subject, check.outcome) for check in report.checks] == [("no_assert", Outcome.UNCHECKED)]
    assert [issue.code for issue in report.issues] == ["forbidden_import"]


def test_workers_find_the_same(scan, monkeypatch, parsed):
    files = {f"core/m{n}.py": IMPURE + "assert 1" for n in range(6)} | with_rule("yield Finding(node, 'no')")
    files["invar.toml"] += "\n[[guard.rule_exclusions]]\npattern = 'm1.py'\nrules = ['*']"
    alone = scan(files, use_cache=False)
    parsed.clear()
    monkeypatch.setattr(store, "_WORTH_WORKERS", 0)
    split = scan(use_cache=False, workers=2)
    assert not parsed
    assert (check_rules(split), split.project.files) == (check_rules(alone), alone.project.files)


def test_a_worker_that_dies_spoils_one_file(scan, monkeypatch):
    monkeypatch.setattr(store, "_WORTH_WORKERS", 0)
    report = check_rules(
        scan({"a.py": "assert 1", "core/b.py": "import os"} | with_rule("yield os._exit(1)"), workers=2)
    )
    assert ([check.subject for check in report.checks], len(report.issues)) == (["a.py"], 1)


def test_overrides_exclusions_and_categories(scan):
    scan({"core/a.py": IMPURE, "core/old/b.py": IMPURE, "core/c.py": IMPURE})
    settings = """
        [guard]
        severity_overrides = {impure_call = "off", forbidden_import = "Warning", dead_param = "error"}
        rule_exclusions = [{pattern = "**/old/**", rules = ["*"]}, {pattern = "c.py", rules = ["forbidden_import"]}]
    """
    result = scan({"invar.toml": settings})
    missing = [(path, "missing_contract", Severity.BLOCK) for path in ("core/a.py", "core/c.py")]
    assert found(result) == [("core/a.py", "forbidden_import", Severity.WARN), *missing]
    assert found(result, category="contracts") == missing


@pytest.mark.parametrize(
    "line", ["severity_overrides = {impure_cal = 'off'}", "rule_exclusions = [{pattern = 'a', rules = ['impure_cal']}]"]
)
def test_an_unknown_rule_gets_the_nearest(scan, line):
    with pytest.raises(UsageError, match="Did you mean 'impure_call'"):
        scan({"invar.toml": f"[guard]\n{line}"})


def test_a_table_for_invar_tools_loads(scan):
    numbers = """max_file_lines max_function_lines entry_max_lines shell_max_branches shell_complexity_debt_limit
        timeout_doctest timeout_crosshair timeout_crosshair_per_condition timeout_hypothesis mutation_timeout
        escape_suppressible_per_file escape_suppressible_per_project escape_expensive_per_file escape_budget_limit
        escape_expensive_per_project escape_exempt_limit escape_exempt_warning"""
    settings = """
        [tool.invar.guard]
        size_warning_threshold = 0.9
        escape_warning_threshold = 0.9
        entry_point_thresholds = {mcp_tool = 40}
        pattern_min_confidence = "high"
        pattern_priorities = ["P0", "P1"]
        pattern_exclude = ["newtype"]
        mutation_enabled = true
        escape_exempt_patterns = {dead_export = ["a.py::*"]}
    """
    settings += "".join(f"\n        {key} = 7" for key in numbers.split())
    assert scan({"pyproject.toml": settings}).project.settings.max_file_lines == 7


def test_the_correct_cases_break_no_rule(sandbox, scan):
    shutil.copytree(Path(__file__).parents[2] / "end_to_end/cases/contracts/correct", sandbox.root / "core")
    result = scan()
    assert {file.zone for file in result.project.selected} == {"core"}
    assert check_rules(result).summary.errors == 0


def test_a_warm_scan_imports_no_parser_and_no_workers(sandbox):
    # With no settings, since reading any takes cattrs.
    (sandbox.root / "a.py").write_text("from invar_runtime import pre\n@pre(lambda: True)\ndef f(): ...\n")
    script = """if True:
        import pathlib, sys
        from invar_core import Context, Kernel
        from invar_python.static import check_rules, scan_project
        assert check_rules(scan_project(Context(kernel=Kernel(), base=pathlib.Path()), [])).issues
        print(*{"invar_python.static.syntax.module", "multiprocessing", "cattrs"} & sys.modules.keys())
    """
    cold, warm = (subprocess.check_output([sys.executable, "-c", script], cwd=sandbox.root, text=True) for _ in "12")
    assert (cold.split(), warm.split()) == (["invar_python.static.syntax.module"], [])
