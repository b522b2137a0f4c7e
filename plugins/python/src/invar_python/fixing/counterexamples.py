"""Finding the repaired functions and classes that have saved counterexamples, and making a fix for each."""

import ast
from collections.abc import Iterator
from contextlib import ExitStack

from attrs import evolve

from invar_core import Outcome, Report, from_plain
from invar_python.contracts.saved import SavedCounterexamples
from invar_python.fixing.docstrings import Documented, examples_in, with_examples
from invar_python.fixing.drafts import Fix, as_guarded
from invar_python.fixing.requests import Examples, ExamplesRequest
from invar_python.fixing.source import Source, Unfixable
from invar_python.guard.contracts import KIND
from invar_python.guard.runner import TaskRunner
from invar_python.static.files.parsing import text_of
from invar_python.static.linking.function import Function
from invar_python.static.project import SourceFile
from invar_python.static.scanning.scan import Scan
from invar_python.static.syntax.module import Module
from invar_python.tasks import GuardRun, Task

_JOB = "invar_python.fixing.job:write_examples"


class Counterexamples:
    """`fixes` are by file. `notes` say why a counterexample did not become one."""

    def __init__(self, scan: Scan, run: GuardRun, verdicts: Report, workers: int | None) -> None:
        self.fixes: dict[str, list[Fix]] = {}
        self.notes: list[str] = []
        self._scan, self._run = scan, run
        self._places: dict[str, tuple[str, Source, Documented]] = {}
        self._held = {
            check.subject for check in verdicts.checks if check.kind == KIND and check.outcome == Outcome.HELD
        }
        # Neither a rule's finding nor a low score says that the code is wrong, and a doctest may be what they ask for.
        scores = {name for name, audit in run.project.context.collect("invar_audits").items() if not audit.compares}
        checks = [check for check in verdicts.checks if check.kind not in scores]
        self._failing = {check.subject for check in checks if check.outcome == Outcome.VIOLATED}
        self._unchecked = {check.subject: check.kind for check in checks if check.outcome == Outcome.UNCHECKED}
        tasks = [task for file in run.project.selected for task in self._plan(file)]
        with ExitStack() as cleanup:
            report, data = TaskRunner(evolve(run, use_cache=False), workers, cleanup).execute("fix", tasks)
        problems = {check.subject: check.detail for check in report.checks}
        for subject in self._places:
            found = from_plain(data[subject], Examples) if data.get(subject) else Examples(left_out=[problems[subject]])
            for reason in found.left_out:
                self._leave_out(subject, reason)
            try:
                self._add(subject, {label: texts[0] for label, texts in found.forms.items()})
            except Unfixable as reason:
                self._leave_out(subject, str(reason))

    def _plan(self, file: SourceFile) -> Iterator[Task]:
        context = self._run.project.context
        store = SavedCounterexamples(context.cache("counterexamples"))
        parsed = None
        for function in file.functions:
            subject = f"{file.path}::{function.name}"
            if not (function.has_contract or function.may_have_contract):
                continue
            if not (saved := store.of(subject)):
                continue
            try:
                if subject in self._failing:
                    raise Unfixable("it still fails the guard")
                if subject not in self._held:
                    raise Unfixable("its contract was not checked")
                if subject in self._unchecked:
                    raise Unfixable(f"its {self._unchecked[subject]} check gave no verdict")
                source, nodes = parsed = parsed or documented_in(self._scan, file)
                if function.name not in nodes:
                    raise Unfixable("it has no `def` of its own to hold a docstring")
                yield self._task(file, function, nodes[function.name], saved)
                self._places[subject] = (file.path, source, nodes[function.name])
            except Unfixable as reason:
                self._leave_out(subject, str(reason))

    def _task(self, file: SourceFile, function: Function, node: Documented, saved: list[str]) -> Task:
        project, subject = self._run.project, f"{file.path}::{function.name}"
        docstring = ast.get_docstring(node, clean=False) or ""
        examples_in(docstring)  # a malformed one is refused here, with its reason
        request = ExamplesRequest(
            search=self._run.search_request(file, function),
            counterexamples=saved,
            is_class=function.is_class,
            docstring=docstring,
            doctest_seconds=project.settings.timeout_doctest,
            root=str(project.context.root),
        )
        return Task(name=subject, key="", kind="fix", subjects=(subject,), job=self._run.search_job(_JOB, request))

    def _add(self, subject: str, examples: dict[str, str]) -> None:
        if not examples:
            return
        path, source, node = self._places[subject]
        self.fixes.setdefault(path, []).append(doctest_fix(subject, source, node, examples))

    def _leave_out(self, subject: str, reason: str) -> None:
        self.notes.append(f"No doctest for {subject}: {reason}.")


def documented_in(scan: Scan, file: SourceFile) -> tuple[Source, dict[str, Documented]]:
    """The file, and its functions and classes by name. Raises `Unfixable`."""
    source = as_guarded(scan.project.context, file)
    surroundings = scan.analyses[file.path]["surroundings"]
    module = Module(file.path, text_of(source.data), source.tree, scan.project.settings, surroundings)
    nodes: dict[str, Documented] = {module.symbol_at(cls): cls for cls in module.nodes(ast.ClassDef)}
    return source, nodes | {function.name: function.node for function in module.functions}


def doctest_fix(subject: str, source: Source, node: Documented, examples: dict[str, str]) -> Fix:
    """`examples` are doctests, by what each is for. Raises `Unfixable`."""
    path, _, name = subject.partition("::")
    text = "".join(examples.values())
    replacements = with_examples(source, node, text)
    expected = [*examples_in(ast.get_docstring(node, clean=False) or ""), *examples_in(text)]
    if _examples_at(source.edited(replacements), node.lineno) != expected:
        raise Unfixable(f"its docstring cannot be extended safely. Add {', '.join(examples)} by hand")
    return Fix(f"{path}:{node.lineno} {name}", f"a doctest for {', '.join(examples)}", replacements)


def _examples_at(source: Source, line: int) -> list[tuple[str, str]]:
    node = next(node for node in ast.walk(source.tree) if isinstance(node, Documented) and node.lineno == line)
    return examples_in(ast.get_docstring(node, clean=False) or "")
