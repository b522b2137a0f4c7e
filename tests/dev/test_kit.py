import ast

import pytest
from attrs import evolve

from invar_core import Severity
from invar_dev import TemporaryProject, check_examples, run_rule
from invar_python import Finding, rule


@rule(severity=Severity.WARN, category="x", zones=["shell"], reason="r", bad="del x", good="x = 1", next_step="n")
def deletes(module):
    """A del statement."""
    for node in module.nodes(ast.Delete):
        yield Finding(node, f"line {node.lineno} deletes {node.targets[0].id}")


def test_a_rule_runs_in_its_own_zone_with_the_settings():
    assert [issue.message for issue in run_rule(deletes, "x = 1\ndel x\n")] == ["line 2 deletes x"]
    assert run_rule(deletes, "del x", path="app/core/other.py") == []
    [issue] = run_rule(deletes, "del x", settings='severity_overrides = {deletes = "error"}')
    assert issue.severity == Severity.BLOCK


@pytest.mark.parametrize(("source", "cause"), [("def (", "syntax error"), ("del x[0]", "AttributeError")])
def test_no_finding_is_never_the_result_of_not_checking(source, cause):
    with pytest.raises(AssertionError, match=cause):
        run_rule(deletes, source)


def test_wrong_examples_fail():
    check_examples(deletes)
    with pytest.raises(AssertionError, match="finds nothing"):
        check_examples(evolve(deletes, bad="x = 1"))
    with pytest.raises(AssertionError, match="reports its good"):
        check_examples(evolve(deletes, good="del x"))


def test_a_command_runs_in_a_project_that_is_then_removed():
    with TemporaryProject(
        {"app/core/io.py": "import os\n", "invar.toml": '[guard]\ncore_paths = ["app/core"]'}
    ) as project:
        result = project.invar("guard", "--static", "--json")
        with pytest.raises(AssertionError, match="does not exist"):
            _ = project.invar("guard", "absent", "--json").report
    assert (result.exit_code, result.report.issues[0].code) == (1, "forbidden_import")
    assert not project.root.exists()
