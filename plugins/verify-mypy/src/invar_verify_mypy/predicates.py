"""A mypy plugin that finds misspelt attributes in contracts' lambdas, whether or not a call reaches them.

To mypy a lambda's parameters are `Any`. Here each lambda is read again on the side, with the types of the values that
it will be given. Only missing attributes are kept from that reading, since an earlier predicate may rule out what else
mypy would object to, such as `None`.
"""

from collections.abc import Callable, Iterator, Sequence

from mypy import nodes, types
from mypy.checker import TypeChecker
from mypy.errorcodes import ATTR_DEFINED, UNION_ATTR, ErrorCode
from mypy.errors import ErrorInfo
from mypy.nodes import CallExpr, ClassDef, Decorator, Expression, LambdaExpr
from mypy.plugin import FunctionSigContext, Plugin, ReportConfigContext
from mypy.server.subexpr import get_subexpressions
from mypy.typeops import function_type
from mypy.types import Type, get_proper_type
from mypy.typevars import fill_typevars

from invar_core import code_fingerprint

CONTRACT_ATTRIBUTE = ErrorCode("contract-attr", "Check attributes in contracts", "General", sub_code_of=ATTR_DEFINED)

_FORMS = {
    *("pre", "post", "relates", "relates_multi", "invariant"),
    *("round_trip", "agrees_with", "idempotent", "order_independent"),
}
_ANY = types.AnyType(types.TypeOfAny.special_form)
_RECEIVERS = ("self", "cls")
_TYPE_TESTS = ("isinstance", "issubclass", "hasattr", "type", "callable")
_KEEP_THE_SIGNATURE = ("invar_runtime.", "builtins.", "functools.", "abc.", "typing.", "contextlib.")
_YIELDING = ("Generator", "AsyncGenerator", "Iterator", "AsyncIterator", "Iterable", "AsyncIterable")

Owned = tuple[Decorator | ClassDef, int]
"""What a decorator stands on, and its position there."""


class TypedPredicates(Plugin):
    _tree: nodes.MypyFile | None = None
    _owners: dict[Expression, Owned]
    _version = ""

    def report_config_data(self, ctx: ReportConfigContext) -> str:
        """mypy's cache holds errors, so it must not outlive this code."""
        self._version = self._version or code_fingerprint(__name__)
        return self._version

    def get_function_signature_hook(self, fullname: str) -> Callable[[FunctionSigContext], types.FunctionLike] | None:
        return self._check if _form(fullname) else None

    def _check(self, ctx: FunctionSigContext) -> types.FunctionLike:
        checker, call = ctx.api, ctx.context
        if isinstance(checker, TypeChecker) and isinstance(call, CallExpr):
            if checker.tree is not self._tree:
                self._tree, self._owners = checker.tree, dict(_decorators(checker.tree.defs))
            if call in self._owners and (form := _form(_name(call))):
                _check_call(checker, form, call, *self._owners[call])
        return ctx.default_signature


def _form(fullname: str) -> str:
    name = fullname.rpartition(".")[2]
    return name if fullname.startswith("invar_runtime.") and name in _FORMS else ""


def _name(node: Expression) -> str:
    return getattr(node.callee if isinstance(node, CallExpr) else node, "fullname", "")


def _decorators(statements: Sequence[nodes.Node | None]) -> Iterator[tuple[Expression, Owned]]:
    for statement in statements:
        inner: Sequence[nodes.Node | None] = ()
        if isinstance(statement, Decorator | ClassDef):
            yield from ((node, (statement, index)) for index, node in enumerate(statement.decorators))
        match statement:
            case Decorator():
                inner = [statement.func]
            case ClassDef():
                inner = [statement.defs]
            case nodes.OverloadedFuncDef():
                inner = [*statement.items, statement.impl]
            case nodes.Block():
                inner = statement.body
            case nodes.IfStmt():
                inner = [*statement.body, statement.else_body]
            case nodes.TryStmt():
                inner = [statement.body, *statement.handlers, statement.else_body, statement.finally_body]
            case nodes.FuncDef() | nodes.WithStmt() | nodes.ForStmt() | nodes.WhileStmt():
                inner = [statement.body]
        yield from _decorators(inner)


def _check_call(checker: TypeChecker, form: str, call: CallExpr, owner: Decorator | ClassDef, position: int) -> None:
    below = owner.decorators[position:]
    if isinstance(owner, Decorator) and not all(_name(node).startswith(_KEEP_THE_SIGNATURE) for node in below):
        return
    arguments = [argument for node in owner.decorators if isinstance(node, CallExpr) for argument in node.args]
    for predicate, keyword in zip(call.args, call.arg_names, strict=True):
        if not isinstance(predicate, LambdaExpr):
            continue
        names = [argument.variable.name for argument in predicate.arguments]
        if isinstance(owner, ClassDef):
            given: dict[str, Type] = dict.fromkeys(names[:1], fill_typevars(owner.info))
        else:
            given = _given(checker, "pre" if keyword == "when" else form, owner.func, names)
        narrowed = {name for other in arguments if other is not predicate for name in _type_tested(other)}
        typed = [_ANY if name in narrowed else given.get(name, _ANY) for name in names]
        found = _missing_attributes(checker, predicate, typed)
        # This also leaves the lambda as mypy expects to find it.
        found_anyway = _missing_attributes(checker, predicate, [_ANY] * len(names))
        for message, error in found.items():
            if message not in found_anyway:
                checker.fail(message, nodes.Context(error.line, error.column), code=CONTRACT_ATTRIBUTE)


def _type_tested(predicate: Expression) -> Iterator[str]:
    """One predicate can guard the next, which may then use the attributes of a subclass."""
    for call in get_subexpressions(predicate):
        if isinstance(call, CallExpr) and call.args and _name(call).removeprefix("builtins.") in _TYPE_TESTS:
            yield from (node.name for node in get_subexpressions(call.args[0]) if isinstance(node, nodes.NameExpr))
            yield from ("old", "_")


def _given(checker: TypeChecker, form: str, function: nodes.FuncDef, names: list[str]) -> dict[str, Type]:
    """The type of what the runtime binds to each of a lambda's names."""
    signature = function_type(function, checker.named_type("builtins.function"))
    assert isinstance(signature, types.CallableType)
    parameters: dict[str, Type] = {
        argument.variable.name: _ANY if argument.kind.is_star() else annotation
        for argument, annotation in zip(function.arguments, signature.arg_types, strict=True)
    }
    if function.info and "self" in parameters and isinstance(get_proper_type(parameters["self"]), types.AnyType):
        parameters["self"] = fill_typevars(function.info)
    result = _result(function, signature.ret_type)
    if form in ("relates", "relates_multi"):
        ordered = [kind for name, kind in parameters.items() if name not in _RECEIVERS or name in names[:1]]
        count = len(names) - 1 if form == "relates_multi" else 1
        return dict(zip(names, [*ordered[:count], result], strict=False)) if count <= len(ordered) else {}
    others = [name for name in names if name not in parameters]
    if form == "pre" and others == names == ["_"]:
        return {"_": _namespace(checker, "arguments", parameters)}
    if form == "post" and "old" in others:
        others.remove("old")
        parameters = parameters | {"old": _namespace(checker, "old", parameters)}
    if form in ("post", "round_trip") and others:
        return parameters | {"result" if "result" in others else others[0]: result}
    return parameters


def _result(function: nodes.FuncDef, returned: Type) -> Type:
    """A postcondition gets the awaited value, or each item."""
    proper = get_proper_type(returned)
    if isinstance(proper, types.Instance):
        if function.is_generator or function.is_async_generator:
            return proper.args[0] if proper.type.name in _YIELDING and proper.args else _ANY
        if function.is_coroutine and proper.type.name == "Coroutine":
            return proper.args[2]
    return returned


def _namespace(checker: TypeChecker, title: str, members: dict[str, Type]) -> Type:
    _, info = checker.make_fake_typeinfo(checker.tree.fullname, title, title, [checker.named_type("builtins.object")])
    for name, annotation in members.items():
        variable = nodes.Var(name, annotation)
        variable.info = info
        info.names[name] = nodes.SymbolTableNode(nodes.MDEF, variable)
    return types.Instance(info, [])


def _missing_attributes(checker: TypeChecker, predicate: LambdaExpr, given: list[Type]) -> dict[str, ErrorInfo]:
    """By message. An attribute of a union is missing only if every member lacks it."""
    context = types.CallableType(
        [_ANY if kind.is_star() else annotation for annotation, kind in zip(given, predicate.arg_kinds, strict=True)],
        predicate.arg_kinds,
        predicate.arg_names,
        _ANY,
        checker.named_type("builtins.function"),
    )
    with checker.msg.filter_errors(save_filtered_errors=True) as watcher, checker.local_type_map:
        checker.expr_checker.accept(predicate, context)
        errors = [error for error in watcher.filtered_errors() if error.severity == "error"]
        members = [node for node in get_subexpressions(predicate) if isinstance(node, nodes.MemberExpr)]
        missing = {}
        for node in members:
            if "__" in node.name.strip("_"):
                continue  # mypy does not know a private attribute by its mangled name
            place = (node.line, node.column, node.end_line, node.end_column)
            here = [error for error in errors if (error.line, error.column, error.end_line, error.end_column) == place]
            lacking = [error for error in here if error.code in (ATTR_DEFINED, UNION_ATTR)]
            owner = get_proper_type(checker.lookup_type_or_none(node.expr))
            count = len(owner.items) if isinstance(owner, types.UnionType) else 1
            is_opaque = isinstance(owner, types.Instance) and owner.type.fullname == "builtins.object"
            if len(lacking) >= max(count, 1) and not is_opaque:
                missing[lacking[0].message] = lacking[0]
    return missing
