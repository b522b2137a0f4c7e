"""The comparer: it turns what became of the tests and their settings into findings."""

from collections import defaultdict
from collections.abc import Iterator

from invar_core import Issue, Location, Report, Severity
from invar_core.weakening import NOT_COMPARED, SETTINGS, Base, Weakening, change_id
from invar_python.versions import undisturbed
from invar_tests_pytest.weakening.claims import RUNS, Claim
from invar_tests_pytest.weakening.code import Code
from invar_tests_pytest.weakening.collection import Test
from invar_tests_pytest.weakening.configuration import Unreadable
from invar_tests_pytest.weakening.edits import Edits
from invar_tests_pytest.weakening.matching import Change, Fate, changes
from invar_tests_pytest.weakening.settings import looser_settings
from invar_tests_pytest.weakening.skips import ways_to_drop
from invar_tests_pytest.weakening.strictness import new_guards
from invar_tests_pytest.weakening.values import UNKNOWN, literal, text

REMOVED, SKIPPED, WEAKENED, DECLARED = "test_removed", "test_skipped", "assertion_weakened", "expectation_changed"
_MAX_LISTED, _MAX_WIDTH = 5, 120


def compare(base: Base) -> list[Weakening | Report]:
    return findings(Edits(base.context.root, base.commit))


@undisturbed()
def findings(edits: Edits) -> list[Weakening | Report]:
    found: list[Weakening | Report] = [*_settings(edits), *_hooks(edits)]
    broken = {
        path: module.problem for path in edits.test_files if (module := edits.now.module(path)) and module.problem
    }
    for path, problem in broken.items():
        if (earlier := edits.then.module(path)) and not earlier.problem:
            found.append(Weakening(NOT_COMPARED, path, problem, change_id(path, edits.now.read(path)), Location(path)))
    code = Code(edits)
    every = [change for change in changes(edits, code) if change.earlier.module.path not in broken]
    declared = [change for change in every if change.fate is Fate.OTHER_VALUE and _is_explained(change, code)]
    return [*([_declared(declared)] if declared else []), *found, *_weakenings(every, code), *_out_of_reach(edits)]


def _settings(edits: Edits) -> Iterator[Weakening]:
    try:
        for path, key, what in looser_settings(edits):
            identity = change_id(SETTINGS, key, what)
            yield Weakening(SETTINGS, "settings", f"{key} {what}", identity, Location(path), {"setting": key})
    except Unreadable as error:
        path, problem = error.args
        identity = change_id(path, edits.then.read(path), edits.now.read(path))
        yield Weakening(NOT_COMPARED, path, f"it cannot be read in both versions: {problem}", identity, Location(path))


def _hooks(edits: Edits) -> Iterator[Weakening]:
    """A hook may stand in any module, since any can be a plugin. One that was moved passes."""
    paths = [path for path in edits.paths if path.endswith(".py")]
    signs = (b"def pytest_", b"collect_ignore", b"def load_tests")
    before, after = (
        {
            identity: (path, wording, line)
            for path in paths
            if any(sign in (tree.read(path) or b"") for sign in signs) and (module := tree.module(path))
            for identity, wording, line in ways_to_drop(module)
        }
        for tree in (edits.then, edits.now)
    )
    had = {place[:2] for place in before.values()}
    for identity, (path, wording, line) in after.items():
        if identity not in before and any(map(edits.then.may_hold_tests, edits.then.paths)):
            code, message = (
                (NOT_COMPARED, f"{wording}, and was edited") if (path, wording) in had else (SKIPPED, wording)
            )
            yield Weakening(code, path, message, change_id(SKIPPED, path, identity), Location(path, line, 1))


def _out_of_reach(edits: Edits) -> Iterator[Weakening]:
    """Test files that were moved to where pytest does not look."""
    collected = {test.fingerprint for test in edits.later.values() if edits.now.selection.takes_file(test.module.path)}
    left = {
        test.fingerprint
        for test in edits.earlier.values()
        if test.id not in edits.later and edits.then.selection.takes_file(test.module.path)
    } - collected
    moved = (test for test in edits.later.values() if test.id not in edits.earlier and test.fingerprint in left)
    for path in dict.fromkeys(test.module.path for test in moved):
        message = "tests were moved to this file, which pytest does not collect"
        yield Weakening(REMOVED, path, message, change_id(REMOVED, path), Location(path))


def _declared(declared: list[Change]) -> Report:
    rows = [
        [
            (change.later or change.earlier).id,
            *map(_short, (text(change.old.subject), change.old.demand, change.new.demand)),
        ]
        for change in declared
        if change.new
    ]
    message = f"{len(rows)} expected value(s) changed together with the code. Check that each is meant."
    evidence = {"columns": ["test", "of", "was", "now"], "rows": rows, "is_declared": True}
    return Report(issues=(Issue(DECLARED, Severity.INFO, "tests", message, None, evidence),))


def _weakenings(every: list[Change], code: Code) -> Iterator[Weakening]:
    """One for each test and code. Heirs of one method share it, as do tests of one file with the same finding."""
    by_test: dict[tuple[Test, str], dict[str, None]] = defaultdict(dict)
    identities: dict[tuple[Test, str], list[object]] = defaultdict(list)
    for change in every:
        for kind, message in _judged(change, code):
            key = (change.later or change.earlier, kind)
            by_test[key][message] = None
            identities[key] += [change.earlier.id, change.old.key, change.new and change.new.key]
            identities[key] += new_guards(change.old, change.new) if change.new else []
    by_finding = defaultdict(list)
    inherited: dict[object, tuple[str, str, tuple[str, ...]]] = {}
    for (test, kind), messages in by_test.items():
        finding = inherited.setdefault((test.node, kind), (test.module.path, kind, tuple(messages)))
        by_finding[finding].append(test)
    for (path, kind, lines), tests in by_finding.items():
        first, names = tests[0], _listed([test.name for test in tests], ", ")
        is_there = kind != REMOVED and first.definition.module is first.module
        place = Location(path, first.node.lineno, 1) if is_there else Location(path)
        identity = change_id(kind, *(part for test in tests for part in identities[test, kind]))
        message = f"{names}: " + _listed(list(lines), "\n")
        yield Weakening(
            kind, path if tests[1:] else first.id, message, identity, place, {"tests": [t.id for t in tests]}
        )


def _judged(change: Change, code: Code) -> Iterator[tuple[str, str]]:
    old, new = change.old, change.new
    if new is None:
        yield (
            (WEAKENED, f"`{_shown(old)}` is no longer checked")
            if change.later
            else (REMOVED, "deleted, or no longer collected")
        )
        return
    if change.fate is Fate.LOOSENED:
        yield WEAKENED, f"`{_shown(old)}` became `{_shown(new)}`"
    elif change.fate is Fate.REWRITTEN and old.relation != RUNS:
        yield NOT_COMPARED, f"`{_shown(old)}` became `{_shown(new)}`, which may check less"
    elif change.fate is Fate.OTHER_VALUE and not _is_explained(change, code):
        is_plain = all(claim.expected is None or literal(claim.expected) is not UNKNOWN for claim in (old, new))
        which = " that it reaches" * code.is_edited
        message = f"`{_shown(old)}` became `{_shown(new)}`, and the code{which} did not change"
        yield WEAKENED if is_plain else NOT_COMPARED, message
    dropped = new_guards(new, old)
    for guard in new_guards(old, new):
        what = f"it gained {_short(guard.text)}" if guard.is_skip else f"an assertion now stands {_short(guard.text)}"
        if not guard.is_certain and (was := [one for one in dropped if one.is_skip == guard.is_skip]):
            yield NOT_COMPARED, f"{what}, in place of {_short(was[0].text)}"
        else:
            yield SKIPPED if guard.is_skip else WEAKENED, what


def _is_explained(change: Change, code: Code) -> bool:
    """Whether an edit of the code may be why the test expects something else."""
    return code.is_edited and not code.reach.misses(change.later or change.earlier, change.new or change.old)


def _shown(claim: Claim) -> str:
    return f"{_short(text(claim.subject))} {_short(claim.demand)}"


def _short(wording: str) -> str:
    return wording if len(wording) <= _MAX_WIDTH else f"{wording[: _MAX_WIDTH // 2]}…{wording[-_MAX_WIDTH // 2 :]}"


def _listed(items: list[str], separator: str) -> str:
    more = [f"and {len(items) - _MAX_LISTED} more"] * (len(items) > _MAX_LISTED)
    return separator.join(items[:_MAX_LISTED] + more)
