"""pytest's and coverage's settings that select or demand less, in their own files and in the commands that run them."""

import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import PurePosixPath

from invar_tests_pytest.weakening.collection import Tree
from invar_tests_pytest.weakening.configuration import (
    COVERAGE_FILES,
    PYTEST_FILES,
    Options,
    coverage_options,
    pytest_options,
    words,
)
from invar_tests_pytest.weakening.edits import Edits

_COMMAND_FILES = re.compile(
    r"(^|/)(tox\.(ini|toml)|noxfile\.py|(GNU)?[Mm]akefile|[Jj]ustfile|pyproject\.toml|hatch\.toml|setup\.cfg"
    r"|Jenkinsfile|Taskfile\.ya?ml|[^/]*\.sh|(azure-pipelines|\.travis|\.gitlab-ci|\.?appveyor)\.yml)$"
    r"|^\.(github/(workflows|actions)|circleci|ci)/"
)
_COMMAND = re.compile(
    r"""(?:\bpy\.?test|\bunittest|\bcoverage["', ]+(?:run|report)|PYTEST_ADDOPTS\W+)(?![\w.\-\[/])(.*)"""
)
_NO_COMMAND = re.compile(r"^\s*(#|-?\s*name:|\[)|\binstall\b")
_TAKE_A_VALUE = (
    *("-k", "-m", "-p", "-o", "-c", "-W", "--ignore", "--ignore-glob", "--deselect", "--override-ini"),
    *("--cov-fail-under", "--fail-under", "--cov-config", "--omit", "--include", "--reruns", "--cov"),
)
_ALLOWS = re.compile(
    r"(-k|-m|--ignore|--ignore-glob|--deselect|--omit|--include|--reruns|--cov-config|-c)=|-W=ignore|-p=no:(?!cache)"
    r"|(-o|--override-ini)=(addopts|testpaths|python_|norecursedirs|xfail_strict|filterwarnings|invar_invariants)"
    r"|invar_invariants_select="
    r"|--(co|collect-?only|lf|last-failed|no-cov|setup-only|setup-plan|suppress-\S+)$|\|\| (true|:|exit)"
)
_DEMANDS = re.compile(
    r"--(strict(-markers|-config)?|doctest-modules|doctest-glob=.*|cov-branch|branch|cov(=.*)?)$|-W=error"
    r"|--invar-invariants$"
)
_STRICT = ("xfail_strict", "strict_xfail", "strict", "strict_markers", "strict_config", "invar_invariants")
_LEAVE_OUT = (
    "run.omit",
    "report.omit",
    "report.exclude_lines",
    "report.exclude_also",
    "report.partial_branches",
    "report.partial_also",
)
_TAKE_IN = ("run.source", "run.source_pkgs", "run.source_dirs", "run.include", "report.include")
# Lines that coverage leaves out unasked, and files that are no code under test.
_LEFT_OUT_ANYWAY = re.compile(r"(#.*)?pragma.*no.*(cover|branch)|if .*TYPE_CHECKING|(\*/)?(tests?|\.?venv|\.tox)/\*+$")


def looser_settings(edits: Edits) -> Iterator[tuple[str, str, str]]:
    """For each: the file, the setting, and what became of it."""
    names = PYTEST_FILES.keys() | COVERAGE_FILES.keys()
    edited = {posixpath.dirname(path): path for path in edits.paths if posixpath.basename(path) in names}
    commands = [path for path in edits.paths if _COMMAND_FILES.search(path)]
    if not (edited or commands):
        return
    # An option may move between the settings and a command, so the root's are judged together.
    commands = sorted(filter(_COMMAND_FILES.search, edits.then.paths | edits.now.paths))
    for folder, path in ({"": next(filter(edits.paths.__contains__, commands), "")} | edited).items():
        if folder and not all(
            any(one.startswith(f"{folder}/") for one in tree.paths) for tree in (edits.then, edits.now)
        ):
            continue
        before, after = (_Demands(tree, folder, [] if folder else commands) for tree in (edits.then, edits.now))
        yield from ((path, *found) for found in (*_options(before, after, edits), *_coverage(before, after, edits)))
    if edited:
        yield from ((next(iter(edited.values())), *found) for found in _selection(edits))


class _Demands:
    def __init__(self, tree: Tree, folder: str, commands: list[str]) -> None:
        places = [folder, *(str(parent) for parent in PurePosixPath(folder).parents)]
        found = (pytest_options(tree.read, place.strip(".") and place) for place in places)
        self.pytest: Options = next((options for options in found if options is not None), {})
        self.flags = set(_flags(words(self.pytest.get("addopts"))))
        self.flags |= {f"-W={entry}" for entry in _lines(self.pytest.get("filterwarnings"), "\n")}
        self.flags |= {key for key in _STRICT if _is_on(self.pytest.get(key))}
        self.flags |= {f"{key}={self.pytest[key]}" for key in ["invar_invariants_select"] if self.pytest.get(key)}
        self.commands = 0
        for path in commands:
            source = (tree.read(path) or b"").decode(errors="replace").replace("\\\r\n", " ").replace("\\\n", " ")
            for line in source.splitlines():
                if (match := _COMMAND.search(line.partition(" #")[0])) and not _NO_COMMAND.search(line):
                    self.commands += "ADDOPTS" not in line
                    self.flags |= set(_flags(_command_words(match[1], is_quoted="ADDOPTS" in line)))
        named = [flag.partition("=")[2] for flag in self.flags if flag.startswith("--cov-config=")]
        self.flags = {flag for flag in self.flags if not flag.startswith("--cov-config=")}
        files = {name: COVERAGE_FILES.get(name, "") for name in sorted(named)} | COVERAGE_FILES
        self.coverage = coverage_options(tree.read, folder, files)
        if _is_on(self.coverage.get("run.branch")) or {"--cov-branch", "--branch"} & self.flags:
            self.flags = self.flags - {"--cov-branch"} | {"--branch"}

    @property
    def least_coverage(self) -> float:
        """A flag overrides the file."""
        given = [flag.partition("=")[2] for flag in self.flags if "fail-under=" in flag]
        with suppress(ValueError, TypeError):
            return min(map(float, given or [self.coverage.get("report.fail_under", 0)]))
        return 0


def _command_words(rest: str, *, is_quoted: bool) -> list[str]:
    """A command may also be a list of strings, as in a noxfile."""
    if re.match(r"""["']\s*,""", rest):
        return re.findall(r"""["']([^"']*)["']""", rest[1:])
    return words(rest.rstrip("\"',") if is_quoted or rest.count('"') % 2 else rest)


def _flags(given: list[str]) -> Iterator[str]:
    """Each with its value after `=`."""
    for word, following in zip(given, [*given[1:], ""], strict=False):
        if word == "||":
            yield f"|| {following}"
        elif word in _TAKE_A_VALUE and following and not following.startswith("-"):
            if not (word == "-m" and following in ("pytest", "unittest")):
                yield f"{word}={following}"
        elif word[:2] in _TAKE_A_VALUE and word[2:]:
            yield f"{word[:2]}={word[2:].removeprefix('=')}"
        elif word.startswith("-"):
            yield word


def _options(before: _Demands, after: _Demands, edits: Edits) -> Iterator[tuple[str, str]]:
    had_errors = any(flag.startswith("-W=error") for flag in before.flags)
    for flag in sorted(after.flags - before.flags):
        name, _, value = flag.partition("=")
        is_idle = (name == "-W" and not had_errors) or (name == "--ignore" and not _holds_tests(value, edits))
        if _ALLOWS.match(flag) and not is_idle:
            yield "pytest's options", f"gained {flag}"
    is_strict = {"strict", "--strict"} & after.flags
    renamed = {flag.strip("-").replace("-", "_").replace("strict_xfail", "xfail_strict") for flag in after.flags}
    for flag in sorted(before.flags - after.flags):
        is_kept = flag.strip("-").replace("-", "_").replace("strict_xfail", "xfail_strict") in renamed
        is_kept |= "strict" in flag and bool(is_strict or (flag == "--strict" and "strict_markers" in renamed))
        is_kept |= flag.startswith("-W=") and "-W=error" in after.flags
        is_kept |= flag.startswith("--cov") and (not before.least_coverage or "--cov" in after.flags)
        if (_DEMANDS.match(flag) or flag in _STRICT) and not is_kept:
            yield "pytest's options", f"lost {flag}"
    if before.commands and not after.commands:
        yield "the commands", "no longer run the tests"


def _holds_tests(place: str, edits: Edits) -> bool:

    start = posixpath.normpath(place)
    return any(f"{path}/".startswith(f"{start}/") and edits.then.may_hold_tests(path) for path in edits.then.paths)


def _coverage(before: _Demands, after: _Demands, edits: Edits) -> Iterator[tuple[str, str]]:
    if after.least_coverage < before.least_coverage:
        yield "coverage's fail_under", f"went from {before.least_coverage:g} to {after.least_coverage:g}"
    if not (before.coverage or before.least_coverage):
        return  # nothing was measured
    had = {entry for key in _LEAVE_OUT for entry in _entries(before, key)}
    for key in _LEAVE_OUT:
        if gained := {entry for entry in _entries(after, key) - had if not _LEFT_OUT_ANYWAY.match(entry)}:
            yield f"coverage's {key}", f"gained {', '.join(sorted(gained))}"
    old, new = ({entry for key in _TAKE_IN for entry in _entries(side, key)} for side in (before, after))
    lost = {entry for entry in old - new if not any(entry.startswith(wider.rstrip("*.")) for wider in new)}
    if new and (lost := {entry for entry in lost if _is_there(entry, edits.now) and not _is_moved(entry, new)}):
        yield "coverage's sources", f"lost {', '.join(sorted(lost))}"
    elif included := not old and _entries(after, "run.include") | _entries(after, "report.include"):
        yield "coverage's include", f"now limits it to {', '.join(sorted(included))}"


def _is_there(entry: str, tree: Tree) -> bool:
    place = entry.strip("*./").replace(".", "/").removesuffix("/py")
    return any(f"/{place}" in f"/{path}" for path in tree.paths)


def _is_moved(entry: str, others: set[str]) -> bool:
    return any(other.rstrip("/*").endswith(entry.strip("/*")) or other == "src" for other in others)


def _entries(demands: _Demands, key: str) -> set[str]:
    is_pattern = "exclude" in key or "partial" in key
    return set(_lines(demands.coverage.get(key), "\n" if is_pattern else "[\n,]"))


def _lines(value: object, separator: str) -> list[str]:
    entries = map(str, value) if isinstance(value, list) else re.split(separator, str(value or ""))
    return [entry.strip() for entry in entries if entry.strip()]


def _is_on(value: object) -> bool:
    return str(value).lower() in ("true", "1", "yes", "on")


def _selection(edits: Edits) -> Iterator[tuple[str, str]]:
    """By its effect on the files that are still there."""
    then, now = edits.then, edits.now
    files = sorted(path for path in then.paths & now.paths if path.endswith(".py") and then.selection.takes_file(path))
    if lost := [path for path in files if not now.selection.takes_file(path) and then.tests(path)]:
        more = f" and {len(lost) - 3} more" * (len(lost) > 3)
        yield "pytest's selection", f"no longer takes {', '.join(lost[:3])}{more}"
    lost_tests = []
    for path in (path for path in files if path not in edits.paths and path not in lost):
        keys = ("python_classes", "python_functions")
        if any(then.selection.setting(path, key) != now.selection.setting(path, key) for key in keys):
            lost_tests += sorted({test.id for test in then.tests(path)} - {test.id for test in now.tests(path)})
    if lost_tests:
        yield "pytest's selection", f"no longer takes {len(lost_tests)} test(s), such as {lost_tests[0]}"
