"""Doctests, escapes, settings and the baseline, and how --base behaves in a checkout."""

import json
import textwrap

import pytest

from projects import Sandbox
from version_pairs import HEADER, QUICK, commit_then_edit, compare_only

WEAKENED = HEADER + "@pre(lambda n: n <<>=|||>>> 0)\ndef f(n: int) -> int:\n    return n\n"
CODES = ("contract_weakened", "doctest_weakened", "skip_added", "escape_added", "settings_loosened", "baseline_grown")


def statically(sandbox, files, *arguments):
    return commit_then_edit(sandbox, files).invar("guard", "--static", "--base", "HEAD", "--json", *arguments)


def found(ran):
    return sorted((each["code"], each["subject"]) for code in CODES for each in ran.issues(code))


def documented(name, *lines):
    return f'def {name}(n):\n    """\n' + "".join(f"    {line}\n" for line in lines) + f'    """\n    return "{name}"\n'


def test_doctests(sandbox):
    source = "".join(
        [
            documented("removed", ">>> removed(1)", "1", "<<>>> removed(2)|||>>", "<<2|||>>"),
            documented("changed", ">>> changed(1)", "<<[1, 2]|||[...]>>"),
            documented("skipped", ">>> skipped(1)<<|||  # doctest: +SKIP>>", "1"),
            documented("easier", ">>> n = <<-1|||1>>", ">>> easier(n)", "1"),
            documented(
                "tidied", ">>> import <<os|||re>>", ">>> <<a|||b>> = <<'x'|||\"x\">>", ">>> tidied(<<a||| b >>)", "1"
            ),
            documented("revived", ">>> revived(1)<<  # doctest: +SKIP|||>>", "<<0|||1>>"),
            documented("giver", "<<>>> taker(5)|||>>", "<<5|||>>"),
            documented("taker", ">>> taker(1)", "1", "<<|||x>>> taker(5)>>".replace("x", " "), "<<||| 5>>").replace(
                "    1\n", "    1\n\n"
            ),
        ]
    )
    ran = statically(sandbox, {"a.py": source})
    changes = {each["subject"]: each["evidence"]["change"] for each in ran.issues("doctest_weakened")}
    assert changes == {
        "a.py::removed": "removed",
        "a.py::changed": "expectation",
        "a.py::skipped": "skipped",
        "a.py::easier": "removed",
    }


def test_a_doctest_that_hides_its_function_is_weakened(sandbox):
    hidings = {"defined": "def defined(n): return 1", "imported": "from operator import pos as imported"}
    source = "".join(documented(name, f"<<||| >>> {line}>>", f">>> {name}(1)", "1") for name, line in hidings.items())
    ran = statically(sandbox, {"a.py": source.replace("    <<||| >>>", "   <<||| >>>")})
    assert found(ran) == [("doctest_weakened", "a.py::defined"), ("doctest_weakened", "a.py::imported")]


def test_a_doctest_may_be_respelled_but_not_given_other_arguments(sandbox):
    def example(name, *lines, head=""):
        return documented(name, *lines, "1").replace("(n):", head or "(a, b):")

    source = "".join(
        [
            example("by_keyword", ">>> by_keyword(1, <<|||b=>>2)", head="(a, <<|||*, >>b):"),
            example("reordered", ">>> reordered(<<1, 2|||2, 1>>)", head="(<<a, b|||b, a>>):"),
            example("swapped", ">>> swapped(<<1, 2|||b=1, a=2>>)"),
            example("named", ">>> <<|||xs = [1]>>", ">>> named(<<[1]|||xs>>, 2)"),
            "<<|||class Maths:>>\n",
            textwrap.indent(example("moved", ">>> <<|||Maths.>>moved(1, 2)"), "<<|||    >>"),
        ]
    )
    assert found(statically(sandbox, {"a.py": source})) == [("doctest_weakened", "a.py::swapped")]


def test_a_contract_may_leave_an_old_name_that_forwards_to_it(sandbox):
    source = """
@post(lambda result: result >= 0)
def <<size|||magnitude>>(n: int) -> int:
    return abs(n)
<<|||def size(n: int) -> int:
    warnings.warn("Use magnitude", DeprecationWarning)
    return magnitude(n)>>
"""
    checks = statically(sandbox, {"a.py": HEADER + source}).checks("weakening")
    assert {name: each["outcome"] for name, each in checks.items()} == {"project": "held"}


def test_invariants_inside_bodies(sandbox):
    bodies = {
        "removed": "<<invariant(n < 1)|||pass>>",
        "rewritten": "invariant(n < 2<<||| or True>>)",
        "renamed": "<<k|||rest>> = n; invariant(<<k|||rest>> < 3)",
        "swapped": "k = 1; invariant(<<k <= n|||n <= k>>)",
        "giver": "<<invariant(n < 4)|||taker(n)>>",
        "taker": "<<pass|||invariant(n < 4)>>",
    }
    source = HEADER + "".join(f"def {name}(n):\n    {body}\n" for name, body in bodies.items())
    checks = statically(sandbox, {"a.py": source}).checks("weakening")
    outcomes = {name: each["outcome"] for name, each in checks.items()}
    assert outcomes == {"a.py::removed": "violated", "a.py::rewritten": "unchecked", "a.py::swapped": "unchecked"}


@pytest.mark.zoned
def test_a_contract_that_moves_from_no_zone_to_the_shell_is_no_longer_verified(sandbox):
    contracted = "@post(lambda result: result > 0)\ndef one() -> int:\n    return 1\n"
    files = {"a.py": f"{HEADER}<<{contracted}|||>>", "shell/a.py": f"{HEADER}<<|||{contracted}>>"}
    assert found(statically(sandbox, files)) == [("skip_added", "shell/a.py::one")]


def test_fix_adds_no_doctest_where_the_contract_was_weakened(sandbox):
    def source(weakened, repaired):
        function = "@post(lambda result: result >= {})\ndef {}(n: int) -> int:\n    return {}\n"
        return HEADER + function.format(weakened, "weakened", "max(n, -1)") + function.format(0, "repaired", repaired)

    sandbox.write({"a.py": source(0, "max(n, -1)"), **QUICK})
    sandbox.commit()
    assert len(sandbox.invar("guard", "--json").issues("postcondition_violated")) == 2
    sandbox.write({"a.py": source(-1, "max(n, 0)")})
    ran = sandbox.invar("guard", "--base", "HEAD", "--fix", "--json")
    assert found(ran) == [("contract_weakened", "a.py::weakened")]
    fixed = (sandbox.root / "a.py").read_text()
    assert ">>> repaired(-1)" in fixed
    assert ">>> weakened(" not in fixed


@pytest.mark.zoned
def test_skips_escapes_and_moves(sandbox):
    contracted = "@post(lambda result: result > 0)\ndef one() -> int:\n    return 1\n"
    escaped = "# @invar:allow impure_call: it is a clock\ndef now():\n    return time.time()  # type: ignore\n"
    files = {
        "core/a.py": f"{HEADER}<<|||@skip_property_test('slow')>>\n{contracted}",
        "core/b.py": "<<|||# @invar:allow function_size: it is long>>\ndef long():\n    return 1\n",
        "core/c.py": "def typed() -> int:\n    return ''<<|||  # type: ignore[return-value]>>\n",
        "core/d.py": f"import time\n<<{escaped}|||>>",
        "core/e.py": f"<<|||import time\n{escaped.replace('now', 'today')}>>",
        "core/f.py": f"{HEADER}<<{contracted.replace('one', 'two')}|||>>",
        "shell/f.py": f"{HEADER}<<|||{contracted.replace('one', 'two')}>>",
        "core/whole.py": "<<def plain(a, b):\n    return a - b\n|||>>",
        "whole.py": "<<|||def plain(a, b):\n    return a - b\n>>",
    }
    assert found(statically(sandbox, files)) == [
        ("escape_added", "core/b.py::long"),
        ("escape_added", "core/c.py::typed"),
        ("skip_added", "core/a.py::one"),
        ("skip_added", "shell/f.py::two"),
        ("skip_added", "whole.py::plain"),
    ]


SETTINGS = """
    [tool.invar]
    required_plugins = [<<"verify-mypy"|||>>]
    [tool.invar.guard]
    core_paths = ["a", <<"b"|||>>]
    exclude_paths = [<<|||"c.py">>]
    skip_verifiers = [<<|||"mypy">>]
    max_function_lines = <<40|||400>>
    max_examples = <<200|||2>>
    require_doctests = <<true|||false>>
    forbidden_imports = ["os", <<"sys"|||>>]
    severity_overrides = {<<|||missing_contract = "off">>}
    rule_exclusions = [<<|||{pattern = "a/**"}>>]
    <<|||[tool.invar.exempt.shell_result]
    patterns = ["*"]>>
    [tool.mypy]
    strict = <<true|||false>>
    <<|||[[tool.mypy.overrides]]
    module = "a.*"
    ignore_errors = true>>
    [tool.pytest.ini_options]
    doctest_optionflags = "ELLIPSIS<<||| SKIP>>"
"""


def test_looser_settings_fail_and_stricter_ones_pass(sandbox):
    files = {
        "pyproject.toml": SETTINGS,
        ".gitignore": "<<|||d.py>>",
        "a/a.py": "",
        "b/b.py": "",
        "c.py": "",
        "d.py": "",
    }
    commit_then_edit(sandbox, files).git("rm", "--cached", "d.py")
    issues = sandbox.invar("guard", "--static", "--base", "HEAD", "--json").issues("settings_loosened")
    assert {each["evidence"]["setting"] for each in issues} == {
        "skip_verifiers",
        *("required_plugins", "exclude_paths", "max_function_lines", "max_examples", "require_doctests", "exempt"),
        *("forbidden_imports", "severity_overrides.missing_contract", "rule_exclusions", "doctest_optionflags"),
        *("mypy's strict", "mypy's ignore_errors for a.*", "files"),
    }
    assert sorted(each["evidence"].get("files", []) for each in issues)[-2:] == [["b/b.py"], ["c.py", "d.py"]]
    sandbox.commit()
    sandbox.git("checkout", "HEAD~1", "--", ".")
    assert sandbox.invar("guard", "--static", "--base", "HEAD", "--json").checks("weakening").keys() == {"project"}


@pytest.mark.parametrize(
    ("before", "after", "words"),
    [
        ("core_paths = ['core']", "", "went from the zone `core` to `other`"),
        ("require_contracts = true", "", "went from the zone `core` to `other`"),
        ("", "shell_paths = ['app']", "went from the zone `other` to `shell`"),
        ("style_paths = ['app']", "", "no longer held to dead_assign"),
        ("core_paths = []\nmax_file_lines = 900", "core_paths = []", "no longer held to file_size"),
        ("severity_overrides = {dead_param = 'warn'}", "", "no longer held to dead_param"),
        ("[tool.mypy]", "", "mypy's settings are gone"),
    ],
)
def test_switching_a_zone_or_a_rule_off_is_seen(sandbox, before, after, words):
    contracted = f"{HEADER}@post(lambda result: result > 0)\ndef one() -> int:\n    return 1\n"
    files = {"pyproject.toml": f"[tool.invar.guard]\n<<{before}|||{after}>>", "core/a.py": "", "app/b.py": contracted}
    [issue] = statically(sandbox, files).issues("settings_loosened")
    assert words in issue["message"]


@pytest.mark.zoned
def test_a_baseline_may_shrink_and_follow_a_move_but_not_grow(sandbox):
    def bare(name):
        return f"def {name}(n: int) -> int:\n    return n + {len(name)}\n"

    def accepted_today():
        sandbox.invar("guard", "--static", "--update-baseline")
        return sandbox.invar("guard", "--static", "--base", "HEAD", "--json").issues("baseline_grown")

    sandbox.write({"core/a.py": bare("one") + bare("three")}).invar("guard", "--static", "--update-baseline")
    sandbox.commit()
    sandbox.write({"core/a.py": "", "core/b.py": bare("one")})
    assert [row for each in accepted_today() for row in each["evidence"]["rows"] if row[1]] == []
    sandbox.write({"core/b.py": bare("one") + "def other(text: str) -> bool:\n    return text.isupper()\n"})
    [issue] = accepted_today()
    assert {row[1] for row in issue["evidence"]["rows"]} - {""} == {"other"}


def test_a_project_in_a_subfolder_is_compared_and_left_untouched(sandbox):
    def snapshot():
        paths = (each for each in sandbox.root.rglob("*") if each.is_file())
        return {each: (each.read_bytes(), each.stat().st_mtime_ns) for each in paths}

    files = {"invar.toml": "", "src/shop/__init__.py": "", "src/shop/core/é.py": WEAKENED, **QUICK}
    commit_then_edit(sandbox, {f"app/{name}": text for name, text in files.items()} | {"other.py": WEAKENED})
    sandbox.git("update-index", "--assume-unchanged", "app/src/shop/core/é.py")
    before = snapshot()
    ran = Sandbox(sandbox.root / "app").invar("guard", "--base", "HEAD", "--json", "--no-cache")
    assert (ran.exit_code, found(ran)) == (1, [("contract_weakened", "src/shop/core/é.py::f")])
    assert {path: each for path, each in snapshot().items() if ".invar" not in path.parts} == before


def test_static_leaves_a_changed_contract_unchecked_and_paths_choose_the_files(sandbox):
    files = {"a/a.py": WEAKENED, "ab/b.py": WEAKENED, "a/broken.py": "x = <<1|||(>>\n"}
    checks = statically(sandbox, files, "a").checks("weakening")
    assert {name: each["outcome"] for name, each in checks.items()} == {
        "a/a.py::f": "unchecked",
        "a/broken.py": "unchecked",
    }
    assert "--static" in checks["a/a.py::f"]["detail"]


def test_line_endings_and_a_byte_order_mark_are_no_change(sandbox):
    commit_then_edit(sandbox, {"a.py": WEAKENED}).commit()
    sandbox.write({"a.py": b"\xef\xbb\xbf" + (sandbox.root / "a.py").read_bytes().replace(b"\n", b"\r\n")})
    assert sandbox.invar("guard", "--static", "--base", "HEAD", "--json").checks("weakening").keys() == {"project"}


def test_what_the_base_gained_after_the_branch_left_it_is_not_missed(sandbox):
    commit_then_edit(sandbox, {"a.py": "", "b.py": f"<<|||{documented('f', '>>> f(1)'.join('  '), ' 1')}>>"}).commit()
    sandbox.git("branch", "trunk")
    sandbox.git("checkout", "HEAD~1")
    assert found(sandbox.invar("guard", "--static", "--base", "trunk", "--json")) == []


def test_an_edited_helper_that_the_guard_leaves_out_still_counts(sandbox):
    source = f"{HEADER}from scripts.limits import MOST\n@pre(lambda n: n < MOST)\ndef f(n: int) -> int:\n    return n\n"
    ran = compare_only(commit_then_edit(sandbox, {"a.py": source, "scripts/limits.py": "MOST = <<9|||8>>"}))
    assert [each["evidence"]["call"] for each in ran.issues("contract_weakened")] == ["f(8)"]


@pytest.mark.parametrize(
    ("has_git", "ref", "said"),
    [
        (False, "HEAD", "not in a git repository"),
        (True, "nowhere", "no commit 'nowhere'"),
        (True, "--all", "not a git"),
    ],
)
def test_a_base_that_cannot_be_read_is_a_usage_error(sandbox, has_git, ref, said):
    sandbox.write({"a.py": ""})
    if has_git:
        sandbox.commit()
    ran = sandbox.invar("guard", "--static", f"--base={ref}", "--json")
    assert ran.exit_code == 2
    assert said in json.dumps(ran.json)
