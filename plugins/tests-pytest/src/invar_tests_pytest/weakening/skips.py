"""Skips in their spellings: marks, decorators, calls, a module's own statements, and pytest's hooks."""

import ast
import re
from collections.abc import Iterator

from invar_core.weakening.modules import Definition, Function, Module, code_digest
from invar_tests_pytest.weakening.claims import Guard
from invar_tests_pytest.weakening.collection import Test, parameters, statements
from invar_tests_pytest.weakening.values import (
    UNKNOWN,
    Names,
    argument,
    called,
    definition_of,
    filled,
    items_of,
    literal,
    text,
)

_SKIPS = re.compile(r"\b(?:skip(?:if|If|Unless|Test)?|SkipTest|xfail|importorskip|expectedFailure)\b")
_IGNORED = re.compile(r"collect_ignore(_glob)?\b")
# What a hook can do to run fewer tests, or to pass one that failed.
_DROPS = re.compile(
    rf"{_SKIPS.pattern}|items(\[.*\] =|\.(remove|pop|clear))|del items|deselect|\.(outcome|exitstatus|testsfailed|obj"
    r"|runtest|excinfo|markexpr|keyword|ignore\w*|collectonly|cov_fail_under|no_cov) =|wasxfail|force_result|\bexit\("
)
_DECIDES = (
    *("pytest_ignore_collect", "pytest_pyfunc_call", "pytest_runtest_protocol", "pytest_runtestloop"),
    *("pytest_pycollect_makeitem", "pytest_collection", "pytest_cmdline_main", "load_tests"),
)
_ASYNC_MODES = ("asyncio_mode", "anyio_mode", "trio_mode")
_AWAITS = re.compile(r"asyncio|anyio|trio|curio|aiohttp|tornado|twisted|gen_test|iscoroutinefunction")
_ONLY_MARKS = re.compile(r"^(pytest\.mark|unittest|mock)\.")


def skip_by_call(node: ast.expr | None) -> str:
    """What kind of skip this is, if it is called or raised in a test."""
    if node is None:
        return ""
    name = text(getattr(node, "func", node)) if called(node) else ""
    if name == "pytest.importorskip" and isinstance(node, ast.Call):
        return f"a skip without {text(argument(node, 0, 'modname'))} {text(argument(node, 1, 'minversion'))}".strip()
    if name in ("pytest.skip", "pytest.exit", "pytest.skip.Exception") or called(node) in ("skipTest", "SkipTest"):
        return "a skip"
    if called(node) in ("add_marker", "applymarker") and _SKIPS.search(text(node)):
        return "an xfail" if "xfail" in text(node) else "a skip"
    return "an xfail" if name in ("pytest.xfail", "pytest.xfail.Exception") else ""


def skips_by_mark(mark: ast.expr) -> Iterator[Guard]:
    name = called(mark)
    call = mark if isinstance(mark, ast.Call) else ast.Call(mark, [], [])
    if isinstance(mark, ast.IfExp):
        for branch in (mark.body, mark.orelse):
            yield from (Guard(f"{one.text} by {text(mark.test)}", is_skip=True) for one in skips_by_mark(branch))
    elif marks := items_of(mark):
        yield from (skip for one in marks for skip in skips_by_mark(one))
    elif helper := definition_of(call.func):
        if _SKIPS.search(text(helper.node)) and (helper.module.is_test_code or "skip" in name.lower()):
            yield Guard(f"a skip by @{text(mark)}", is_skip=True)
    elif name in ("skip", "skipif", "skipIf", "skipUnless", "xfail", "expectedFailure"):
        kind = "a skip" if name.startswith("skip") else "an xfail"
        condition = None if name == "skip" else argument(call, 0, "condition")
        if condition and name == "skipUnless":
            is_negated = isinstance(condition, ast.UnaryOp) and isinstance(condition.op, ast.Not)
            condition = getattr(condition, "operand") if is_negated else ast.UnaryOp(ast.Not(), condition)  # noqa: B009
        known = literal(condition) if condition else True
        if known is UNKNOWN or isinstance(known, str):
            yield Guard(f"{kind} if {text(condition)}", is_skip=True)
        elif known:
            yield Guard(kind, is_skip=True, is_certain=True)
    elif name == "breaks_invariants":
        yield Guard(f"leave to break invariants, by @{text(mark)}", is_skip=True)
    elif name == "flaky":
        yield Guard("a retry when it fails", is_skip=True)
    elif name.lower().startswith("skip") or isinstance(call.func, ast.Call):
        yield from [Guard(f"a skip by @{text(mark)}", is_skip=True)] * ("skip" in text(call.func).lower())


def skips_of(test: Test, marks: list[ast.expr]) -> list[Guard]:
    """All that are decided before it starts. `marks` are its own, filled in."""
    skips = [skip for mark in marks for skip in skips_by_mark(mark)]
    skips += [Guard(f"a definition only under `{condition}`", is_skip=True) for condition in test.conditions]
    options = test.tree.selection.setting(test.module.path, "addopts")
    left_out = re.findall(r"not (\w+)", " ".join(options))
    names = {called(mark) for mark in marks if text(mark).startswith("pytest.mark.")}
    skips += [Guard(f"the mark {name}, which addopts leaves out", is_skip=True) for name in names & set(left_out)]
    skips += [Guard(f"the mark {name}, which a hook skips", is_skip=True) for name in names & _skipped_marks(test)]
    if isinstance(test.node, ast.AsyncFunctionDef) and not _may_be_awaited(test, marks):
        skips.append(Guard("an `async def` that no plugin runs", is_skip=True))
    return skips + module_skips(test)


def _may_be_awaited(test: Test, marks: list[ast.expr]) -> bool:
    """By a plugin that a mark, a fixture or a setting asks for, or by a decorator, a hook or a library's base class."""
    path, selection = test.module.path, test.tree.selection
    written = [text(getattr(mark, "func", mark)) for mark in marks]
    own = {getattr(owner.node, "name", "") for owner in test.classes}
    bases = (
        text(filled(base, Names(owner.module, {}, {})))
        for owner in test.classes
        for base in getattr(owner.node, "bases", ())
    )
    modes = [word for key in _ASYNC_MODES for word in selection.setting(path, key)]
    conftests = (text(node) for module in test.tree.conftests(path) for node in module.body)
    return (
        any(_AWAITS.search(mark) or not _ONLY_MARKS.search(mark) for mark in written)
        or any(base.rpartition(".")[2] not in own and base not in ("object", "unittest.TestCase") for base in bases)
        or not {"auto", "true"}.isdisjoint(map(str.lower, modes))
        or any(map(_AWAITS.search, [*selection.setting(path, "addopts"), *parameters(test.node), *conftests]))
    )


def _skipped_marks(test: Test) -> set[str]:
    hooks = (hook for conftest in test.tree.conftests(test.module.path) for hook in _dropping_hooks(conftest))
    return {word for hook in hooks for word in re.findall(r"'(\w+)'", text(hook))} - {
        "skip",
        "skipif",
        "xfail",
        "parametrize",
    }


def module_skips(test: Test) -> list[Guard]:
    skips = []
    for module in (*test.tree.conftests(test.module.path), test.module):
        for statement, conditions in statements(module.body):
            value = getattr(statement, "value", None) or getattr(statement, "exc", None)
            if value and called(value) and (skip := skip_by_call(filled(value, Names(module, {}, {})))):
                skips.append(Guard(" ".join([skip, *conditions]), is_skip=True))
    return skips


def _dropping_hooks(module: Module) -> Iterator[Function]:
    for node, _ in statements(module.body):
        if isinstance(node, Function) and node.name.startswith(("pytest_", "load_tests")):
            called_helpers = (definition_of(filled(part, Names(module, {}, {}))) for part in _callees(node))
            source = "\n".join(text(one) for one in (node, *(helper.node for helper in called_helpers if helper)))
            is_wrapper = "yield" in source
            adds_only = node.name == "load_tests" and "addTest" in source and "return tests" in source
            decides = node.name in _DECIDES and not (is_wrapper or adds_only) and re.search(r"return \S", source)
            swallows = is_wrapper and "except" in source
            if node.name != "pytest_addoption" and (decides or swallows or _DROPS.search(source)):
                yield node


def _callees(function: Function) -> Iterator[ast.expr]:
    return (part.func for part in ast.walk(function) if isinstance(part, ast.Call) and isinstance(part.func, ast.Name))


def ways_to_drop(module: Module) -> Iterator[tuple[str, str, int]]:
    """How a conftest.py or a plugin leaves tests out: for each way an identity, its wording and its line."""
    for hook in _dropping_hooks(module):
        identity = code_digest(Definition(module, hook), lambda definition: definition.module.is_test_code)
        yield identity, f"the hook {hook.name} can skip tests, leave them out or change their outcome", hook.lineno
    for statement, conditions in statements(module.body):
        if isinstance(statement, ast.Assign | ast.AugAssign | ast.AnnAssign | ast.Expr) and _IGNORED.match(
            text(statement)
        ):
            value = filled(statement.value, Names(module, {}, {}))
            value = value.args[0] if isinstance(statement, ast.Expr) and getattr(value, "args", None) else value
            items = items_of(value)
            for item in [value] if items is None else items:
                wording = " ".join([f"collect_ignore leaves out {text(item)}", *conditions])
                if literal(item) not in ("setup.py", "docs/conf.py", "noxfile.py"):
                    yield wording, wording, statement.lineno
