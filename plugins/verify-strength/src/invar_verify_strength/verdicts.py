"""What the guard's verifiers said of each function, which decides what an audit can say of it."""

from invar_core import Check, Outcome, Report
from invar_python import AuditRun, Function, FunctionAddress, SourceFile, doctest_flags
from invar_verify_strength.requests import HeldContract, HeldDoctest


def bodies_in(file: SourceFile) -> list[Function]:
    """A function inside another is a part of that one's body."""
    return [function for function in file.functions if not (function.is_nested or function.is_class)]


def subject_name(file: SourceFile, name: str) -> str:
    return f"{file.path}::{name}" if name else file.path


class Verdicts:
    def __init__(self, audit: AuditRun) -> None:
        self._audit = audit
        self._checks = {(check.subject, check.kind): check for check in audit.verdicts.checks}
        has_doctests = any(check.kind == "doctest" for check in audit.verdicts.checks)
        self.doctest_flags = doctest_flags(audit.run.project.context.root) if has_doctests else []

    def of(self, file: SourceFile, name: str, kind: str) -> Check | None:
        return self._checks.get((subject_name(file, name), kind))

    def has_held(self, file: SourceFile, name: str, kind: str) -> bool:
        check = self.of(file, name, kind)
        return check is not None and check.outcome == Outcome.HELD

    def obstacle(self, file: SourceFile, name: str) -> str:
        """Why its own checks give an audit nothing to stand on; "" if they do."""
        owners = [(cls.name, "contract") for cls in classes_around(file, name)]
        for checked, kind in [(name, "contract"), (name, "doctest"), *owners]:
            check = self.of(file, checked, kind)
            if check and check.outcome in (Outcome.VIOLATED, Outcome.UNCHECKED):
                whose = "its" if checked == name else "its class's"
                return f"{whose} {kind} check is {check.outcome}. Settle that first"
        return ""

    def contracts(self, file: SourceFile, functions: list[Function]) -> list[HeldContract]:
        return [
            HeldContract(
                FunctionAddress(function.name, function.line, function.has_contract),
                self._audit.inputs.get(subject_name(file, function.name), []),
            )
            for function in functions
            if self.has_held(file, function.name, "contract")
        ]

    def doctests(self, file: SourceFile) -> list[HeldDoctest]:
        held = (docstring for docstring in file.docstrings if self.has_held(file, docstring.owner, "doctest"))
        return [HeldDoctest(docstring.owner, docstring.line) for docstring in held]


def classes_around(file: SourceFile, name: str) -> list[Function]:
    """Its class, if that has an invariant."""
    return [function for function in file.functions if function.is_class and name.startswith(f"{function.name}.")]


def without_code(audit: AuditRun, kind: str) -> Report | None:
    """The report of an audit that may run no code, or has none to run."""
    if audit.runs_code and audit.run.project.selected:
        return None
    reason = "no file is selected" if audit.runs_code else "--static and --contracts-only run no code"
    return Report(checks=(Check("project", kind, Outcome.SKIPPED, detail=reason),))


def without_checks(audit: AuditRun, kind: str, checks: str = "a contract or a doctest") -> Report:
    """The report of an audit that found nothing to measure, which is no fault where `--changed` chose the files."""
    project = audit.run.project
    if not audit.paths and len(project.selected) < len(project.files):
        check = Check("project", kind, Outcome.SKIPPED, detail=f"no changed function has {checks}")
    else:
        check = Check("project", kind, Outcome.UNCHECKED, detail=f"no function has {checks}. Add one")
    return Report(checks=(check,))
