"""Running a rule on a snippet, and a command on a temporary project. Both go through the real host."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import chdir, redirect_stderr, redirect_stdout
from io import StringIO
from pathlib import Path
from tempfile import TemporaryDirectory
from textwrap import dedent
from typing import Any, Self

from attrs import frozen

from invar_core import Issue, Kernel, Outcome, Report, Rule, hookimpl
from invar_core.cli import run_command

_SNIPPET_PATHS = {"core": "app/core/snippet.py", "shell": "app/shell/snippet.py", "tests": "test_snippet.py"}
_ZONES = {"core": 'core_patterns = ["core"]', "shell": 'shell_patterns = ["shell"]', "style": 'style_paths = ["."]'}


@frozen
class CommandResult:
    exit_code: int
    stdout: str
    stderr: str

    @property
    def json(self) -> Any:
        return json.loads(self.stdout)

    @property
    def report(self) -> Report:
        """The result of a checking command that was run with --json."""
        if self.json.get("status") == "error":
            raise AssertionError(f"the command failed: {self.json['error']['message']}")
        return Report.from_dict(self.json)


class TemporaryProject:
    """A folder that lasts for a `with` block. `plugins` adds modules or objects with hooks to the installed plugins."""

    def __init__(self, files: Mapping[str, str | bytes] | None = None, *, plugins: Iterable[object] = ()) -> None:
        self._folder = TemporaryDirectory(prefix="invar-")
        self._plugins = tuple(plugins)
        self.root = Path(self._folder.name).resolve()
        self.write(files or {})

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._folder.cleanup()

    def write(self, files: Mapping[str, str | bytes]) -> None:
        """Text is dedented and loses its leading blank lines; bytes are written as they are."""
        for name, content in files.items():
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else dedent(content).lstrip("\n").encode())

    def invar(self, *arguments: str) -> CommandResult:
        """Run `invar ARGUMENTS` there, in this process."""
        with chdir(self.root), redirect_stdout(StringIO()) as stdout, redirect_stderr(StringIO()) as stderr:
            exit_code = run_command(["--root", str(self.root), *arguments], plugins=self._plugins)
        return CommandResult(exit_code, stdout.getvalue(), stderr.getvalue())


def run_rule(rule: Rule, source: str, *, path: str | None = None, settings: str = "") -> list[Issue]:
    """A Python rule's findings in `source`. A rule that raises, or a snippet that does not parse, fails the test.

    `path` defaults to a file in the rule's first zone. `settings` is the body of `[tool.invar.guard]`. Unless it
    says otherwise, folders named `core` and `shell` are those zones, and the rules of style apply everywhere.
    """
    return _issues(rule, {path or _snippet_path(rule): source}, settings)


def _snippet_path(rule: Rule) -> str:
    return _SNIPPET_PATHS.get(next(iter(rule.traits.get("zones", ())), "core"), "snippet.py")


def _issues(rule: Rule, sources: Mapping[str, str], settings: str) -> list[Issue]:
    zones = [line for zone, line in _ZONES.items() if not re.search(rf"\b{zone}_(paths|patterns)\b", settings)]
    files = {**sources, "invar.toml": "\n".join(["[guard]", *zones, dedent(settings)])}
    with TemporaryProject() as empty:
        installed = Kernel(empty.root).registry.collect("invar_rules").get(rule.name)
    if installed is not None and installed.check != rule.check:
        raise AssertionError(f"an installed plugin has another rule named {rule.name!r}")
    with TemporaryProject(files, plugins=[] if installed else [_OneRulePlugin(rule)]) as project:
        extra = ["--suggest"] if rule.category == "patterns" else []
        report = project.invar("guard", "--static", "--no-cache", "--json", *extra, *sources).report
    if reasons := [check.detail for check in report.checks if check.outcome == Outcome.UNCHECKED]:
        raise AssertionError("; ".join(reasons))
    return [issue for issue in report.issues if issue.code == rule.name]


def check_examples(rule: Rule, *, settings: str = "") -> None:
    """Fail unless the rule reports its bad example, and not its good one.

    An example may hold the comments `# With KEY = VALUE`, for a setting, and `# In each of N files`.
    """
    if not _example_issues(rule, rule.bad, settings):
        raise AssertionError(f"{rule.name} finds nothing in its bad example")
    if found := _example_issues(rule, rule.good, settings):
        raise AssertionError(f"{rule.name} reports its good example: {found[0].message}")


def _example_issues(rule: Rule, example: str, settings: str) -> list[Issue]:
    own = re.findall(r"(?m)^# With (\w+ = .+)$", example)
    copies = re.search(r"(?m)^# In each of (\d+) files$", example)
    stem = _snippet_path(rule).removesuffix(".py")
    sources = {f"{stem}{number or ''}.py": example for number in range(int(copies[1]) if copies else 1)}
    return _issues(rule, sources, "\n".join([*own, dedent(settings)]))


class _OneRulePlugin:
    def __init__(self, rule: Rule) -> None:
        self._rule = rule

    @hookimpl
    def invar_rules(self) -> Iterator[Rule]:
        yield self._rule
