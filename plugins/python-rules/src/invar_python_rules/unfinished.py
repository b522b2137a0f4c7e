"""Rules on work that was begun and not connected: unread names, placeholders and arguments that are not passed on."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from invar_core import Severity
from invar_python import Finding, rule
from invar_python_rules.fixes import without_assignment
from invar_python_rules.lookup import end, lookup, start
from invar_python_rules.predicates import Signature
from invar_python_rules.roles import does_nothing, is_abstract, roles, statements

if TYPE_CHECKING:
    from invar_python import Definition, Module

_READ_EVERY_LOCAL = ("locals", "vars", "eval", "exec")
_GIVEN_BY_A_FRAMEWORK = ("self", "cls", "request", "sender", "environ")
_OFTEN_EMPTY = ("__init__", "close", "aclose", "flush")
_REPORTING = r"(?i)(self\.)?_?(print|log|warn)"
_PROMISE = r"(?i)\b(todo|fixme|not yet|(implemented|written|done|supported) yet)\b"


@rule(
    severity=Severity.WARN,
    category="unfinished",
    is_style=True,
    reason="A value that is computed and then dropped usually means that the wrong name is used further down.",
    bad="""
        def total(net: int, tax: int) -> int:
            gross = net + tax
            return net
    """,
    good="""
        def total(net: int, tax: int) -> int:
            gross = net + tax
            return gross
    """,
    next_step="Use the value, remove the assignment, or start the name with an underscore.",
    cannot_detect=["A value that is overwritten before it is read", "Names from unpacking, `for` and `with`"],
    fix="removes the assignment of a literal to a name that the function mentions nowhere else.",
)
def dead_assign(module: Module) -> Iterator[Finding]:
    """A local variable is written and never read afterwards."""
    found = lookup(module)
    for function in module.functions:
        last = end(function.node)
        for statement, target in _assignments(module, function):
            if target.id.startswith("_") or found.reads(target.id, end(statement), last):
                continue
            if module.symbol_at(statement) == function.name and not _may_be_read(module, function, statement, target):
                fix = without_assignment(module, function, statement, target.id)
                yield Finding(target, f"{function.name} assigns {target.id!r} and never reads that value", fix=fix)


def _assignments(module: Module, function: Definition) -> Iterator[tuple[ast.Assign | ast.AnnAssign, ast.Name]]:
    found = lookup(module)
    for plain in found.inside(function.node, ast.Assign):
        if len(plain.targets) == 1 and isinstance(plain.targets[0], ast.Name):
            yield plain, plain.targets[0]
    for annotated in found.inside(function.node, ast.AnnAssign):
        if annotated.value and isinstance(annotated.target, ast.Name):
            yield annotated, annotated.target


def _may_be_read(module: Module, function: Definition, statement: ast.Assign | ast.AnnAssign, name: ast.Name) -> bool:
    """Although no read stands below the assignment."""
    found, node = lookup(module), function.node
    shared = [declaration.names for declaration in found.inside(node, ast.Global)]
    shared += [declaration.names for declaration in found.inside(node, ast.Nonlocal)]
    if any(name.id in names for names in shared) or _reads_every_local(module, function):
        return True
    is_cleared = isinstance(statement.value, ast.Constant) and statement.value.value is None
    if is_cleared and found.mentions(node, name.id):
        return True  # it releases the object
    loops = [inner for kind in (ast.For, ast.AsyncFor, ast.While) for inner in found.inside(node, kind)]
    deferred = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, ast.GeneratorExp)
    runs_later: list[ast.AST] = [loop for loop in loops if start(loop) < start(statement) < end(loop)]
    runs_later += [inner for kind in deferred for inner in found.inside(node, kind) if inner is not node]
    return any(found.mentions(later, name.id) for later in runs_later)


def _reads_every_local(module: Module, function: Definition) -> bool:
    return any(lookup(module).mentions(function.node, reader) for reader in _READ_EVERY_LOCAL)


@rule(
    severity=Severity.WARN,
    category="unfinished",
    is_style=True,
    reason="Callers believe that the argument has an effect, and it has none.",
    bad="""
        def price(cents: int, discount: int) -> int:
            return cents
    """,
    good="""
        def price(cents: int, discount: int) -> int:
            return cents - discount
    """,
    next_step="Use the parameter or remove it. If a caller dictates the signature, start the name with an underscore.",
    cannot_detect=[
        "A parameter of what may be an override, a hook or a callback, or of a function that takes `**kwargs`",
        "A parameter that three functions share, such as `render_list`, `render_table` and `render_text` of one class",
        "That another file overrides a method, or uses a function as a callback",
    ],
)
def dead_param(module: Module) -> Iterator[Finding]:
    """A function never uses one of its parameters."""
    found = lookup(module)
    for function in module.functions:
        node = function.node
        first, last = start(node.body[0]), end(node)
        if decorators := getattr(node.body[0], "decorator_list", None):
            first = start(decorators[0])
        parameters = [*node.args.posonlyargs, *node.args.args]
        has_receiver = function.owner and "builtins.staticmethod" not in function.decorators
        unused = [
            parameter
            for parameter in (*parameters[bool(has_receiver) :], *node.args.kwonlyargs)
            if not (
                parameter.arg.startswith("_")
                or parameter.arg in _GIVEN_BY_A_FRAMEWORK
                or found.reads(parameter.arg, first, last)
            )
        ]
        if unused and not _ignores_on_purpose(module, function):
            for unread in unused:
                if not (roles(module).shares_signature(function) or _is_explained(module, function, unread.arg)):
                    yield Finding(unread, f"{function.name} never uses its parameter {unread.arg!r}")


def _ignores_on_purpose(module: Module, function: Definition) -> bool:
    if function.node.args.kwarg or all(does_nothing(e) or isinstance(e, ast.Raise) for e in statements(function)):
        return True
    return roles(module).is_dictated(function) or _reads_every_local(module, function)


def _is_explained(module: Module, function: Definition, name: str) -> bool:
    lines = module.lines[function.node.lineno - 1 : function.node.end_lineno]
    return any(re.search(rf"#.*\b{name}\b", line) for line in lines)


@rule(
    severity=Severity.INFO,
    category="unfinished",
    is_style=True,
    reason="A placeholder looks like a finished function to its callers, and to whoever reads the signatures.",
    bad="""
        def tax(cents: int) -> int:
            raise NotImplementedError
    """,
    good="""
        def tax(cents: int) -> int:
            return cents * 19 // 100
    """,
    next_step="Write the body, remove the function, or mark a method as @abstractmethod.",
    cannot_detect=[
        "A body that returns a made-up value",
        "An empty override, hook or callback, unless it says TODO, FIXME or 'not yet'",
    ],
)
def stub_body(module: Module) -> Iterator[Finding]:
    """A function's body is only `pass`, `...`, a docstring or `raise NotImplementedError`."""
    for function in module.functions:
        body = statements(function)
        if len(body) > 1 or not all(
            does_nothing(statement) or _is_not_implemented(module, statement) for statement in body
        ):
            continue
        text = "\n".join(module.lines[function.node.lineno - 1 : function.node.end_lineno])
        is_promised = re.search(_PROMISE, text)
        if is_abstract(module, function) or _is_for_types(module, function):
            continue
        if is_promised or not _is_empty_on_purpose(module, function, text):
            yield Finding(function.node, f"the body of {function.name} is a placeholder")


def _is_not_implemented(module: Module, statement: ast.stmt) -> bool:
    raised = statement.exc if isinstance(statement, ast.Raise) else None
    return raised is not None and module.resolve(raised).removesuffix("()") == "builtins.NotImplementedError"


def _is_empty_on_purpose(module: Module, function: Definition, text: str) -> bool:
    if (function.owner and function.node.name in _OFTEN_EMPTY) or roles(module).is_dictated(function):
        return True
    if function.owner and re.search(r"NotImplementedError\(\s*[^\s)]", text):
        return True  # a method that is refused, with the reason
    return bool(re.search(r"(?i)subclass|overrid|no-?op|nothing|support|instead", text))


def _is_for_types(module: Module, function: Definition) -> bool:
    line = function.node.lineno
    conditions = (branch for branch in module.nodes(ast.If) if branch.lineno < line <= (branch.end_lineno or 0))
    return any(module.resolve(condition.test).endswith(".TYPE_CHECKING") for condition in conditions)


@rule(
    severity=Severity.WARN,
    category="unfinished",
    is_style=True,
    reason="The callee falls back on its default, so the caller's value is ignored and nothing fails.",
    bad="""
        def rounded(amount: float, digits: int = 2) -> float:
            return round(amount, digits)

        def label(amount: float, digits: int) -> str:
            return f"{rounded(amount)} ({digits} digits)"
    """,
    good="""
        def rounded(amount: float, digits: int = 2) -> float:
            return round(amount, digits)

        def label(amount: float, digits: int) -> str:
            return f"{rounded(amount, digits)} ({digits} digits)"
    """,
    next_step="Pass the value on. If the default is meant, write it out in the call.",
    cannot_detect=[
        "A callee in another file or a base class",
        "A call with `*` or `**` arguments",
        "A value that the caller passes to another call, renames, or acts on in a branch",
    ],
)
def wiring_gap(module: Module) -> Iterator[Finding]:
    """A call leaves out an optional parameter, while the caller has a variable of that name."""
    with_defaults = [
        function for function in module.functions if function.node.args.defaults or any(function.node.args.kw_defaults)
    ]
    if not with_defaults:
        return
    callees = {(callee.owner, callee.node.name): callee for callee in with_defaults}
    names = {name for _, name in callees}
    callers = {function.name: function for function in module.functions}
    calls: dict[tuple[str, str], list[tuple[ast.Call, list[str]]]] = {}
    for call in module.nodes(ast.Call):
        name = getattr(call.func, "id", None) or getattr(call.func, "attr", "")
        if name not in names or not (caller := callers.get(module.symbol_at(call))):
            continue
        is_method = isinstance(call.func, ast.Attribute) and getattr(call.func.value, "id", "") in ("self", "cls")
        callee = callees.get((caller.owner if is_method else None, name))
        if callee and callee is not caller and (callee.owner or module.value_of(call.func) is callee.node):
            calls.setdefault((caller.name, callee.name), []).append((call, _left_out(call, callee)))
    for (caller_name, callee_name), made in calls.items():
        for call, left_out in made:
            for name in left_out:
                # A caller that passes it in another call knows of the parameter.
                if all(name in other for _, other in made) and _is_at_hand(module, callers[caller_name], call, name):
                    message = f"{caller_name} has {name!r}, but calls {callee_name} without it"
                    yield Finding(call, message, evidence={"callee": callee_name, "parameter": name})


def _left_out(call: ast.Call, callee: Definition) -> list[str]:
    if any(isinstance(argument, ast.Starred) for argument in call.args) or any(
        keyword.arg is None for keyword in call.keywords
    ):
        return []
    signature = Signature(callee.node.args)
    count = len(call.args) + bool(callee.owner and "builtins.staticmethod" not in callee.decorators)
    given = {*signature.required, *signature.positional[:count], *(keyword.arg for keyword in call.keywords)}
    return [parameter for parameter in signature.named if parameter not in given]


def _is_at_hand(module: Module, caller: Definition, call: ast.Call, name: str) -> bool:
    """Whether the caller holds the name at the call, and neither passes it anywhere nor branches on it."""
    found = lookup(module)
    assigned = (target.id for statement, target in _assignments(module, caller) if end(statement) < start(call))
    if (name not in caller.parameters and name not in assigned) or found.mentions(call, name):
        return False
    if _has_own_use(module, caller, name):
        return False
    others = (inner for inner in found.inside(caller.node, ast.Call) if not found.inside(inner, ast.Call).count(call))
    given = (value for other in others for value in (*other.args, *(keyword.value for keyword in other.keywords)))
    if any(isinstance(argument, ast.Name) and argument.id == name for argument in given):
        return False
    branches: list[ast.If | ast.IfExp] = [*found.inside(caller.node, ast.If), *found.inside(caller.node, ast.IfExp)]
    return not any(
        start(branch) <= start(call) < end(branch) or _acts_on(branch, name)
        for branch in branches
        if found.mentions(branch.test, name)
    )


def _has_own_use(module: Module, caller: Definition, name: str) -> bool:
    """Whether it is a local object that the caller works with, or a value that lives on under another name."""
    found = lookup(module)
    owners = (getattr(attribute.value, "id", "") for attribute in found.inside(caller.node, ast.Attribute))
    if name not in caller.parameters and name in owners:
        return True
    sources = (assignment.value for assignment, target in _assignments(module, caller) if target.id != name)
    return any(
        getattr(source.values[0] if isinstance(source, ast.BoolOp) else source, "id", "") == name for source in sources
    )


def _acts_on(branch: ast.If | ast.IfExp, name: str) -> bool:
    """Whether a branch does more than refuse the value, give it a default or report on it."""
    for statement in (*branch.body, *branch.orelse) if isinstance(branch, ast.If) else ():
        match statement:
            case ast.Raise() | ast.Return():
                pass
            case ast.Assign([ast.Name(assigned)]) if assigned == name:
                pass
            case ast.Expr(ast.Call(called)) if re.match(_REPORTING, ast.unparse(called)):
                pass
            case _:
                return True
    return False
