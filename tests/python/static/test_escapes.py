import re

import pytest

from invar_core import Outcome, Severity, UsageError
from invar_python.static import check_rules
from invar_python_rules import escapes
from invar_python_rules.plugin import invar_rules

pytestmark = pytest.mark.zoned

AUDITS = [rule for rule in invar_rules() if "audits" in rule.traits]
ALLOW = "# @invar:allow impure_call: why"


@pytest.fixture
def found(scan):
    """The issues of one rule."""

    def run(code, files, *paths, settings="", **options):
        report = check_rules(scan({"invar.toml": f"[guard]\n{settings}", **files}, *paths, **options))
        assert not report.checks
        return [issue for issue in report.issues if issue.code == code]

    return run


def escaped(count, reason="why"):
    return "".join(f"print({n})  # @invar:allow impure_call: {reason}\n" for n in range(count))


@pytest.mark.parametrize("rule", AUDITS, ids=lambda rule: rule.name)
def test_examples(found, rule):
    zone = (*rule.traits["zones"], "core")[0]
    settings = "\n".join(re.findall(r"# With (.*)", rule.bad))
    names = "abc" if rule is escapes.duplicate_escape_reason else "a"
    assert not found(rule.name, {f"{zone}/a.py": rule.good}, settings=settings)
    assert found(rule.name, {f"{zone}/{name}.py": rule.bad for name in names}, settings=settings)


@pytest.mark.parametrize(
    ("source", "left"),
    [
        ("ALLOW\ndef f(): print()\ndef g(): print()", [3]),
        ("ALLOW\n# more\n\n@d\ndef f():\n print()\nprint()", [7]),
        ("@d\nALLOW\ndef f():\n print()\n print()", []),
        ("@d  ALLOW\ndef f():\n print()\n print()", []),
        ("def f(\n a,  ALLOW\n):\n print()\n print()", []),
        ("def f():\n ALLOW\n print()\n print()", []),
        ("def f():\n 'doc'\n ALLOW\n print()\n print()", []),
        ("def f():\n print()  ALLOW\n print()\ndef g(): print()", [3, 4]),
        ("def f():\n print()\n ALLOW\n print()\n print()", [2, 5]),
        ("def f():\n print()\n ALLOW\ndef g(): print()", [2, 4]),
        ("ALLOW\ndef f():\n def g(): print()", []),
        ("ALLOW\nclass A:\n x = print()\n def f(self): print()", [4]),
        ("class A:\n ALLOW\n def f(self): print()\n def g(self): print()", [4]),
        ("x = '''\nALLOW\n''', print()\ndef f(): print('ALLOW')", [3, 4]),
        ("print()  # noqa  #@Invar:Allow Impure-Call : café", []),
        ("\ufeffALLOW\r\ndef f(): print()\r\nprint()", [3]),
        ("\x0c\nALLOW\ndef f(): print()", []),
        ("print()  # @invar:allow impure_call:", [1]),
        ("print()  # @invar:allow impure_call, dead_param: why", [1]),
    ],
)
def test_what_an_escape_covers(found, source, left):
    issues = found("impure_call", {"core/a.py": source.replace("ALLOW", ALLOW).encode()})
    assert [issue.location.line for issue in issues] == left


def test_a_rule_about_the_file_is_escaped_from_anywhere(found):
    source = "A = 1\nB = 2\n# @invar:allow file_size: a table\n"
    assert not found("file_size", {"a.py": source}, settings="max_file_lines = 2")
    assert not found("unused_escape", {}, settings="max_file_lines = 2")
    assert found("unused_escape", {})


@pytest.mark.parametrize(
    ("marker", "rule", "cost"),
    [
        ("@shell_complexity", "shell_too_complex", 0),
        ("@invar:allow shell_complexity", "shell_too_complex", 3),
        ("@shell_orchestration", "shell_pure_logic", 0),
    ],
)
def test_the_shell_markers(scan, marker, rule, cost):
    source = "def f(n):\n" + "".join(f"    if n == {n}:\n        return n + {n}\n" for n in range(6))
    assert rule in {issue.code for issue in check_rules(scan({"shell/a.py": source})).issues}
    report = check_rules(scan({"shell/a.py": f"# {marker}: why\n{source}"}))
    assert rule not in {issue.code for issue in report.issues}
    assert report.tables[0].rows == (("shell/a.py", 1, rule, cost, "why"),)


def test_a_refused_escape_leaves_the_finding_unless_it_is_exempt(found):
    files = {"core/a.py": "class A:\n # @invar:allow missing_contract: why\n def f(self): return 1"}
    assert found("missing_contract", files)
    assert found("missing_contract", files, settings="[exempt.missing_contract]\npatterns = ['core/*.py::g']")
    assert not found("missing_contract", files, settings="[exempt.missing_contract]\npatterns = ['core/*.py::A.*']")


@pytest.mark.parametrize(("count", "severities"), [(2, []), (3, [Severity.WARN]), (4, [Severity.BLOCK])])
def test_a_limit_warns_and_then_fails(found, count, severities):
    assert [each.severity for each in found("escape_hatch_file_limit", {"core/a.py": escaped(count)})] == severities


def test_totals_count_files_that_are_not_selected_but_not_excluded_ones(found):
    files = {"core/a.py": escaped(16), "core/b.py": ""}
    [issue] = found("escape_hatch_budget", files, "core/b.py")
    assert (issue.severity, issue.evidence) == (Severity.BLOCK, {"size": 16, "limit": 15})
    assert not found("escape_hatch_file_limit", files, "core/b.py")
    exclusion = "rule_exclusions = [{pattern = 'a.py', rules = ['escape_hatch_budget']}]"
    assert not found("escape_hatch_budget", files, settings=exclusion)
    [issue] = found("escape_hatch_budget", files, settings="severity_overrides = {escape_hatch_budget = 'info'}")
    assert issue.severity == Severity.INFO


@pytest.mark.parametrize("value", ["['a.py']", "{impure_call = ['core/**']}"])
def test_exempt_escapes_have_a_limit_of_their_own(found, value):
    settings = f"escape_exempt_patterns = {value}"
    for count, severities in [(14, []), (15, [Severity.WARN]), (21, [Severity.BLOCK])]:
        issues = found("escape_hatch_budget", {"core/a.py": escaped(count)}, settings=settings)
        assert [each.severity for each in issues] == severities


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ("[exempt.impure_cal]\npatterns = []", "Did you mean 'impure_call'"),
        ("[exempt.impure_call]\npattern = []", "Did you mean 'patterns'"),
        ("escape_exempt_patterns = 'a.py'", "expected a list"),
        ("escape_warning_threshold = 80", "escape_warning_threshold"),
    ],
)
def test_wrong_settings(found, settings, words):
    with pytest.raises(UsageError, match=words):
        found("", {"a.py": ""}, settings=settings)


def test_an_escape_for_a_rule_that_did_not_run_is_not_unused(found):
    files = {"core/a.py": f"{ALLOW}\n# @invar:allow pattern_newtype: why\nX = 1"}
    assert not found("unused_escape", files, settings="severity_overrides = {impure_call = 'off'}")
    assert len(found("unused_escape", files, suggest=True)) == 2


def test_review_suggested_reads_whole_words_and_can_be_escaped(found):
    source = "def _f(): return 1\n"
    files = {"core/auth.py": source, "core/author.py": source}
    assert [issue.subject for issue in found("review_suggested", files)] == ["core/auth.py"]
    assert not found("review_suggested", {"core/auth.py": "# @invar:allow review_suggested: read\n" + source})
    assert not found("unused_escape", {})


RULES = """
    import ast
    from invar_core import Severity, hookimpl
    from invar_python import Finding, rule

    @rule(severity=Severity.BLOCK, category="{}", reason="", bad="", good="", next_step="")
    def no_assert(module):
        for node in module.nodes(ast.Assert):
            yield Finding(node, "no", evidence={{"half": 1 / node.test.value}})

    @hookimpl
    def invar_rules():
        yield no_assert
"""


def with_rule(source, category="style"):
    return {"invar.toml": "local_plugins = ['.rules.py']", ".rules.py": RULES.format(category), "a.py": source}


def test_a_third_party_rule_has_escapes_and_evidence(scan):
    files = with_rule("assert 1  # @invar:allow no_assert: why\nassert 2")
    for _ in "cold", "warm":
        assert [(each.location.line, each.evidence) for each in check_rules(scan(files)).issues] == [(2, {"half": 0.5})]


def test_a_crash_shows_on_a_warm_run_and_blames_no_escape(scan):
    for _ in "cold", "warm":
        report = check_rules(scan(with_rule("assert 0  # @invar:allow no_assert: why")))
        assert [(check.subject, check.outcome) for check in report.checks] == [("no_assert", Outcome.UNCHECKED)]
        assert (report.exit_code, report.issues) == (3, ())


def test_suggestions_need_the_flag_and_never_fail(sandbox):
    sandbox.write(with_rule("assert 1", "patterns"))
    assert not sandbox.invar("guard", "--static", "--json").issues("no_assert")
    ran = sandbox.invar("guard", "--static", "--json", "--suggest", "--strict", "--verbose")
    assert (ran.exit_code, len(ran.issues("no_assert"))) == (0, 1)
