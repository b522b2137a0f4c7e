"""The predicates in a file's contracts, and how each library binds them.

For invar_runtime this mirrors the runtime's own binding, which a property test holds it to.
"""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from invar_python import Definition, Module

_FORMS = {
    "invar_runtime.pre": "pre",
    "invar_runtime.post": "post",
    "invar_runtime.relates": "relates",
    "invar_runtime.relates_multi": "relates_multi",
    "deal.pre": "pre",
    "deal.post": "post",
    "deal.ensure": "post",
    "icontract.require": "pre",
    "icontract.ensure": "post",
}
PRECONDITIONS = {name for name, form in _FORMS.items() if form == "pre"}
_KEEP_THE_SIGNATURE = ("invar_runtime.", "deal.", "icontract.", "builtins.", "functools.", "abc.", "typing.")
_KEYWORDS = ("relation", "validator", "condition")
_RECEIVERS = ("self", "cls")


def keeps_the_signature(decorator: str, role: str) -> bool:
    return role == "wrapper" or decorator.startswith(_KEEP_THE_SIGNATURE)


class Signature:
    def __init__(self, node: ast.arguments) -> None:
        self.positional = [parameter.arg for parameter in (*node.posonlyargs, *node.args)]
        self.named = [*self.positional, *(parameter.arg for parameter in node.kwonlyargs)]
        self.required_positional = self.positional[: len(self.positional) - len(node.defaults)]
        keywords = [
            parameter.arg for parameter, default in zip(node.kwonlyargs, node.kw_defaults, strict=True) if not default
        ]
        self.required = [*self.required_positional, *keywords]
        self.has_rest = node.vararg is not None
        rest, extra = ([parameter.arg] if parameter else [] for parameter in (node.vararg, node.kwarg))
        self.names = [*self.positional, *rest, *self.named[len(self.positional) :], *extra]

    def takes(self, count: int) -> bool:
        has_room = self.has_rest or count <= len(self.positional)
        return has_room and self.required == self.required_positional and count >= len(self.required)

    def after_receiver(self) -> list[str]:
        return self.names[1:] if self.names[1:] and self.names[0] in _RECEIVERS else self.names


class Predicate:
    """`node` is the argument as written, and `code` the lambda or plain function that it stands for."""

    def __init__(
        self, module: Module, function: Definition, position: int, node: ast.expr, code: ast.Lambda | ast.FunctionDef
    ) -> None:
        self.function = function
        self.node = node
        self.code = code
        self.decorator = function.decorators[position]
        self.form = _FORMS[self.decorator]
        self._module = module
        self._is_ours = self.decorator.startswith("invar_runtime.")
        # The contract sees the signature of whatever decorator stands below it.
        self.knows_signature = all(map(keeps_the_signature, function.decorators[position:], function.roles[position:]))
        self._own = Signature(code.args)
        self._target = Signature(function.node.args)
        self.taken = self._own.names

    @property
    def expression(self) -> ast.expr | None:
        """The condition, where the predicate is nothing else."""
        if isinstance(self.code, ast.Lambda):
            return self.code.body
        body = self.code.body[1:] if ast.get_docstring(self.code) is not None else self.code.body
        return body[0].value if body and isinstance(body[0], ast.Return) else None

    def annotation_of(self, name: str) -> ast.expr | None:
        """The annotation of the parameter or result that a name in the predicate stands for."""
        node = self.function.node
        if not self.knows_signature or self.form not in ("pre", "post"):
            return None
        parameter = self._parameter_for(name)
        if parameter in self._target.names:
            named = (*node.args.posonlyargs, *node.args.args, *node.args.kwonlyargs)
            return next((argument.annotation for argument in named if argument.arg == parameter), None)
        return node.returns if self.form == "post" and name in self.taken and name not in ("old", "OLD", "_") else None

    def mentioned(self) -> set[str]:
        """The function's parameters that it reads."""
        if self.form not in ("pre", "post"):
            return set(self._target.after_receiver()[: 1 if self.form == "relates" else None])
        nodes = list(ast.walk(self.code))
        read = {self._parameter_for(node.id) for node in nodes if isinstance(node, ast.Name)}
        if read & ({*self.taken} - {*self._own.named}):
            return set(self._target.names)  # it reads *args or **kwargs
        attributes = (node for node in nodes if isinstance(node, ast.Attribute))
        return read | {attribute.attr for attribute in attributes if getattr(attribute.value, "id", "") in ("_", "old")}

    def _parameter_for(self, name: str) -> str:
        """The function's name for one of the predicate's, or "" for a result."""
        if name not in self._own.positional or name == "_":
            return name
        if self.decorator == "deal.post":
            return ""
        if self.decorator == "deal.pre":
            return dict(zip(self._own.positional, self._target.positional, strict=False)).get(name, name)
        if self._is_ours and self._tests_one_value():
            return self._target.after_receiver()[0] if self.form == "pre" else ""
        return name

    def unresolved_names(self) -> list[ast.Name]:
        """The first use of each name that would raise `NameError`."""
        if not isinstance(self.code, ast.Lambda):
            return []
        is_implicit = self._is_ours and self.form in ("pre", "post")
        if is_implicit and not self.knows_signature:
            return []
        implicit = self._target.names if is_implicit else []
        names = [node for node in ast.walk(self.code.body) if isinstance(node, ast.Name) and node.id not in implicit]
        names.sort(key=lambda node: (node.lineno, node.col_offset), reverse=True)
        return list({variable.id: variable for variable in names if not self._module.is_bound(variable)}.values())

    def mismatch(self) -> str:
        """Why the predicate cannot be called for its function, or ""."""
        if not self.knows_signature:
            return ""
        if self.decorator.startswith("icontract."):
            given = ("_ARGS", "_KWARGS", *(("result", "OLD") if self.form == "post" else ()))
            takes_any = self.function.node.args.kwarg is not None
            return "" if takes_any else self._lacking([name for name in self._own.required if name not in given])
        if not self._is_ours:
            return self._deal_mismatch() if self.form == "pre" else ""
        if self.form in ("relates", "relates_multi"):
            return self._relation_mismatch()
        if self._tests_one_value() or (self.form == "pre" and self._own.names == ["_"]):
            return ""
        missing = [name for name in self._own.required if name not in self._target.names]
        if self.form == "pre":
            return self._lacking(missing)
        missing = [name for name in missing if name != "old"]
        if "result" in self._own.named and "result" not in self._target.names:
            missing = [name for name in missing if name != "result"]
        else:
            missing = missing[1:]  # the first unknown name receives the result
        return self._lacking(missing) or self._old_mismatch()

    def _lacking(self, names: list[str]) -> str:
        lacking = ", ".join(repr(name) for name in names if name not in self._target.names)
        has = ", ".join(self._target.names) or "none"
        return f"names {lacking}, which the function lacks; its parameters are: {has}" if lacking else ""

    def _tests_one_value(self) -> bool:
        required = self._own.required
        if isinstance(self.code, ast.Lambda) or len(required) != 1 or required != self._own.required_positional:
            return False
        if self.form == "post":
            returned = self.function.node.returns
            gives_none = isinstance(returned, ast.Constant) and returned.value in (None, "None")
            return required[0] not in (*_RECEIVERS, "old") and not gives_none
        return required[0] != "_" and len(self._target.after_receiver()) == 1

    def _old_mismatch(self) -> str:
        if "old" not in self._own.named or "old" in self._target.names:
            return ""
        nodes = list(ast.walk(self.code))
        uses = [node for node in nodes if isinstance(node, ast.Name) and node.id == "old"]
        read = [node.attr for node in nodes if isinstance(node, ast.Attribute) and node.value in uses]
        is_rebound = sum(isinstance(node, ast.arg) and node.arg == "old" for node in nodes) > 1
        unknown = sorted(set(read).difference(self._target.names))
        if not unknown or len(read) < len(uses) or "__dict__" in read or is_rebound:
            return ""
        hint = f"; for an attribute, write old.self.{unknown[0]}" if "self" in self._target.names else ""
        return f"reads old.{unknown[0]}, but the function has no such parameter{hint}"

    def _relation_mismatch(self) -> str:
        own, target = self._own, self._target
        arguments = target.names if own.names and own.names[0] in _RECEIVERS else target.after_receiver()
        if self.form == "relates":
            return "" if arguments and own.takes(2) else "needs a first argument, and a relation of it and the result"
        fewest, most = (
            len({*arguments} & {*parameters}) for parameters in (target.required_positional, target.positional)
        )
        fits = target.has_rest or any(own.takes(count + 1) for count in range(fewest, most + 1))
        return "" if fits else "has to take each positional argument and then the result"

    def _deal_mismatch(self) -> str:
        own, target = self._own, self._target
        if own.names == ["_"] or own.names != own.named or target.names != target.named:
            return ""
        if len(own.named) >= len(target.required) and len(own.required) <= len(target.named):
            return ""
        return f"has to take every argument, as deal passes them all: {', '.join(target.names) or 'none'}"


def predicates(module: Module) -> Iterator[Predicate]:
    """Those whose code is in this file."""
    for function in module.functions:
        for position, (name, call) in enumerate(zip(function.decorators, function.node.decorator_list, strict=True)):
            if name not in _FORMS or not isinstance(call, ast.Call):
                continue
            given = call.args if name in ("invar_runtime.pre", "invar_runtime.post") else call.args[:1]
            for node in (*given, *(keyword.value for keyword in call.keywords if keyword.arg in _KEYWORDS)):
                code = module.value_of(node)
                if isinstance(code, ast.Lambda) or (isinstance(code, ast.FunctionDef) and not code.decorator_list):
                    yield Predicate(module, function, position, node, code)


def is_always_true(code: ast.Lambda | ast.FunctionDef) -> bool:
    if isinstance(code, ast.Lambda):
        return _truth(code.body) is True
    body = code.body[1:] if ast.get_docstring(code) is not None else code.body
    return bool(body) and isinstance(body[0], ast.Return) and _truth(body[0].value) is True


def _truth(node: ast.expr | None) -> bool | None:
    """None where it depends on the values. A string is a failure message, so it is never true."""
    match node:
        case ast.Constant(value) if not isinstance(value, str):
            return bool(value)
        case ast.Tuple(items) | ast.List(items) | ast.Set(items):
            return any(not isinstance(item, ast.Starred) for item in items) or None
        case ast.GeneratorExp() | ast.Lambda():
            return True
        case ast.UnaryOp(ast.Not(), operand) if (truth := _truth(operand)) is not None:
            return not truth
        case ast.BoolOp(ast.Or(), values) if any(map(_truth, values)):
            return True
        case ast.BoolOp(ast.And(), values) if all(map(_truth, values)):
            return True
        case ast.IfExp(_, body, orelse) if _truth(body) and _truth(orelse):
            return True
        case ast.Compare(ast.Constant(left), [ast.Eq()], [ast.Constant(right)]):
            return bool(left == right)
    return None
