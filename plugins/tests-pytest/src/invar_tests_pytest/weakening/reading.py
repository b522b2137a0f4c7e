"""What a test claims, worked out from its source.

The body is walked once for each of its cases. Variables are filled in, helpers are walked in place of their calls, and
a loop over listed values is walked once for each. So these give the same claim, `vat(50) == 10`:

    assert vat(50) == 10            @pytest.mark.parametrize("net, tax", [(50, 10)])
                                    def test_vat(net, tax):
                                        check(vat(net), tax)

Each claim carries its guards: the skips, early returns, conditions and handlers that can keep it from failing.
"""

import ast
import math
import re
from collections.abc import Iterator
from itertools import product
from typing import NamedTuple, cast

from attrs import evolve

from invar_core.weakening.modules import Definition, Function, Module
from invar_tests_pytest.weakening.claims import (
    CASE,
    RAISES,
    RUNS,
    Claim,
    Guard,
    asserted,
    claims_of,
    error_of,
    expectation,
)
from invar_tests_pytest.weakening.collection import Test, decorators, is_self, parameters
from invar_tests_pytest.weakening.skips import skip_by_call, skips_by_mark, skips_of
from invar_tests_pytest.weakening.values import (
    MAX_DEPTH,
    UNKNOWN,
    Names,
    argument,
    bind,
    called,
    definition_of,
    filled,
    items_of,
    literal,
    text,
)

_MAX_PRODUCT, _MAX_STEPS = 1000, 20_000
_CATCHES_FAILURE = re.compile(r"\b(AssertionError|Exception|BaseException|failureException|Failed)\b")
_PATCHES = re.compile(r"(.*\.)?(setattr|setitem|patch|patch\.object)")
_ONLY_PRINTS = ("print", "pprint", "debug", "info")


class _Case(NamedTuple):
    values: dict[str, ast.expr]
    guards: tuple[Guard, ...] = ()


class _Place(NamedTuple):
    """`exits` are the returns, or in a loop the `continue`s, that were passed. `case` says what the walk is for."""

    names: Names
    conditions: tuple[Guard, ...]
    exits: list[Guard]
    loop_exits: list[Guard]
    case: str


def claims_in(test: Test) -> list[Claim]:
    """A test that asserts nothing still claims that its calls return."""
    marks = [filled(mark, Names(module, {}, {})) for module, mark in test.marks]
    skips, cases = skips_of(test, marks), list(_cases(marks))
    claims: list[Claim] = []
    for case in cases:
        reader = _Reader([*skips, *case.guards], _MAX_STEPS // len(cases))
        reader.replaced.update(*map(_patched_by, marks))
        for fixture in dict.fromkeys(test.fixtures.values()):
            reader.read(fixture, {}, test)
        reader.calls.clear()
        reader.state = 0
        count = len(reader.claims)
        reader.read(test.definition, case.values, test)
        claims += reader.claims + ([] if reader.claims[count:] else reader.calls)
    for name, (module, node) in test.fixtures.items():
        calls = (filled(mark, Names(module, {}, {})) for mark in decorators(node) if isinstance(mark, ast.Call))
        for given in filter(None, (argument(call, None, "params") for call in calls)):
            for case in _axis([name], given):
                claims.append(Claim(case.values[name], CASE, guards=frozenset([*skips, *case.guards])))
    return list({(claim.key, claim.state, claim.guards): claim for claim in claims}.values())


def _cases(marks: list[ast.expr]) -> Iterator[_Case]:
    axes = []
    for mark in marks:
        if isinstance(mark, ast.Call) and called(mark) == "parametrize":
            given = literal(argument(mark, 0, "argnames"))
            names = re.findall(r"\w+", str(given)) if given is not UNKNOWN else []
            axes.append(_axis(names, argument(mark, 1, "argvalues"), is_tuple=not isinstance(given, str)))
    is_small = math.prod(map(len, axes)) <= _MAX_PRODUCT
    for cases in product(*axes) if is_small else ([case] for axis in axes for case in axis):
        values = {name: value for case in cases for name, value in case.values.items()}
        yield _Case(values, tuple(guard for case in cases for guard in case.guards))


def _axis(names: list[str], given: ast.expr | None, *, is_tuple: bool = False) -> list[_Case]:
    target = ast.Tuple([ast.Name(name) for name in names])
    items, unlisted = items_of(given), ()
    if items is None:
        items, unlisted = [ast.Name("each")], (Guard(f"for each of {text(given)}"),)  # type: ignore[assignment]
    cases = []
    for item in items:
        values: dict[str, ast.expr] = {}
        skips: list[Guard] = []
        if isinstance(item, ast.Call) and called(item) == "param":
            marks = argument(item, None, "marks")
            skips = list(skips_by_mark(marks)) if marks else []
            bind(target, ast.Tuple(item.args), values)
        else:
            bind(target, item if is_tuple or names[1:] else ast.Tuple([item]), values)
        cases.append(_Case(values, (*unlisted, *skips)))
    return cases


class _Reader:
    def __init__(self, skips: list[Guard], steps: int) -> None:
        self.claims: list[Claim] = []
        self.calls: list[Claim] = []
        self.state = 0
        self.replaced: set[str] = set()
        self._skips, self._steps = skips, max(steps, 500)
        self._open: list[ast.AST] = []

    def read(self, definition: Definition, values: dict[str, ast.expr], test: Test) -> None:
        variables = {name: ast.Name(name) for name in parameters(definition.node)} | values
        place = _Place(Names(definition.module, variables, test.members), (), [], [], _case_of(values))
        self._block(getattr(definition.node, "body", []), place)

    def _block(self, body: list[ast.stmt], place: _Place) -> None:
        for statement in body:
            self._steps -= 1
            self._statement(statement, place)

    def _statement(self, statement: ast.stmt, place: _Place) -> None:
        names = place.names
        match statement:
            case _ if _fails(statement):
                self._add([Claim(ast.Name("the code"), "does not come here")], statement, place)
            case ast.If(test, [only], []) if _fails(only):
                self._add(list(claims_of(filled(test, names), holds=False)), statement, place)
            case ast.Assert(test):
                self._add(list(claims_of(self._evaluated(test, place))), test, place)
            case ast.Assign(_, given) | ast.AnnAssign(_, _, ast.expr() as given):
                value = self._evaluated(given, place)
                for target in getattr(statement, "targets", None) or [statement.target]:  # type: ignore[union-attr]
                    bind(target, value, names.variables)
                    if isinstance(value, ast.Lambda) or called(value).endswith("Mock"):
                        self._note_replacement(target, value, names)
                    if isinstance(target, ast.Attribute | ast.Subscript):
                        self.state = hash((self.state, text(target), text(value)))
            case ast.Expr(given) | ast.Raise(ast.expr() as given):
                self._evaluated(given, place, is_statement=True)
            case ast.Return() | ast.Continue() | ast.Break():
                if isinstance(statement, ast.Return) and statement.value:
                    self._evaluated(statement.value, place)
                word = type(statement).__name__.lower()
                (place.exits if word == "return" else place.loop_exits).append(_skip(f"an early {word}", place))
            case ast.If():
                self._branch(statement, place)
            case ast.For() | ast.AsyncFor():
                self._loop(statement, place)
            case ast.While(test, body):
                self._block(body, _under(place, "while", test, loop_exits=[]))
            case ast.With() | ast.AsyncWith():
                self._with(statement, place)
            case ast.Try() | ast.TryStar():
                self._try(statement, place)
            case ast.Match(subject, cases):
                for case in cases:
                    self._block(case.body, _under(place, f"in the case {text(case.pattern)} of", subject))
            case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name):
                names.variables[name] = local = ast.Name(name)
                vars(local).update(definition=Definition(names.module, statement), closure=names.variables)
                if decorators(statement) or isinstance(statement, ast.ClassDef):
                    self._inline(local, None, place)
            case ast.AugAssign() | ast.Delete():
                self.state = hash((self.state, text(statement)))

    def _note_replacement(self, target: ast.expr, value: ast.expr, names: Names) -> None:
        """A variable is filled in, so its calls will name the value."""
        if isinstance(target, ast.Attribute):
            self.replaced.add(target.attr)
        elif isinstance(target, ast.Name) and target.id in names.module.bindings:
            self.replaced.add(text(value))

    def _branch(self, statement: ast.If, place: _Place) -> None:
        known = literal(filled(statement.test, place.names))
        if known is not UNKNOWN:
            self._block(statement.body if known else statement.orelse, place)
            return
        self._block(statement.body, _under(place, "if", statement.test))
        self._block(statement.orelse, _under(place, "unless", statement.test))

    def _loop(self, statement: ast.For | ast.AsyncFor, place: _Place) -> None:
        items = items_of(self._evaluated(statement.iter, place))
        # A list that starts empty may have been filled since.
        if (not items and not isinstance(statement.iter, ast.List | ast.Tuple)) or items is None or self._steps < 0:
            bind(statement.target, ast.Name("each"), place.names.variables)
            self._block(statement.body, _under(place, "for each of", statement.iter, loop_exits=[]))
        else:
            breaks: list[Guard] = []
            for item in items:
                bind(statement.target, item, place.names.variables)
                inner = place._replace(loop_exits=breaks, case=f"{place.case} {text(item)}")
                self._block(statement.body, inner)
                breaks = [guard for guard in inner.loop_exits if guard.text.startswith("an early break")]
        self._block(statement.orelse, place)

    def _with(self, statement: ast.With | ast.AsyncWith, place: _Place) -> None:
        inner, managers = place, [filled(item.context_expr, place.names) for item in statement.items]
        for item, manager in zip(statement.items, managers, strict=True):
            self.replaced |= _patched_by(manager)
            if item.optional_vars:
                bind(item.optional_vars, manager, place.names.variables)
            if re.search("suppress|aises", called(manager)) and _CATCHES_FAILURE.search(text(manager)):
                inner = inner._replace(conditions=(*inner.conditions, Guard("where its failure is caught")))
        self._block(statement.body, inner)
        action = _action(statement.body, place.names)
        for item, manager in zip(statement.items, managers, strict=True):
            if claims := expectation(manager, action):
                self._add(claims, statement, place)
                if item.optional_vars:
                    bind(item.optional_vars, error_of(action), place.names.variables)
            elif isinstance(manager, ast.Call) and called(manager).startswith("assert"):
                self._add(asserted(manager), item, place)
            elif isinstance(manager, ast.Call):
                self._inline(manager.func, manager, place)

    def _try(self, statement: ast.Try | ast.TryStar, place: _Place) -> None:
        body, inner, action = statement.body, place, [one for one in statement.body if not _fails(one)]
        must_raise = bool(statement.handlers) and any(map(_fails, [body[-1], *statement.orelse]))
        for handler in statement.handlers:
            caught = filled(handler.type, place.names) or ast.Name("BaseException")
            if any(_fails(one) or (isinstance(one, ast.Raise) and not skip_by_call(one.exc)) for one in handler.body):
                continue
            if _CATCHES_FAILURE.search(text(caught)):
                inner = place._replace(conditions=(*place.conditions, Guard("where its failure is caught")))
            elif not must_raise:
                inner = inner._replace(conditions=(*inner.conditions, Guard(f"unless {text(caught)} is raised")))
            if must_raise:
                self._add([Claim(_action(action, place.names), RAISES, caught)], body[0], place)
        self._block(action if must_raise else body, inner)
        for handler in statement.handlers:
            place.names.variables[handler.name or ""] = error_of(_action(action, place.names))
            kept = [one for one in handler.body if not _fails(one)]
            self._block(kept, place if must_raise else _under(place, "after", handler.type or ast.Name("an error")))
        self._block([] if must_raise else statement.orelse, place)
        self._block(statement.finalbody, place)

    def _evaluated(self, node: ast.expr, place: _Place, *, is_statement: bool = False) -> ast.expr:
        """It is filled in, and the skips, assertions and helpers in it take effect."""
        value: ast.expr = filled(node, place.names)
        count = len(self.claims)
        for written in (part for part in ast.walk(node) if isinstance(part, ast.Call)):
            call: ast.Call = cast(ast.Call, value) if written is node else filled(written, place.names)
            self.replaced |= _patched_by(call)
            if skip := skip_by_call(call):
                self._skips.append(_skip(skip, place))
            elif not self._inline(call.func, call, place):
                self._add(asserted(call), written, place)
                for given in call.args:
                    if hasattr(given, "closure"):
                        self._inline(given, None, place)
        if is_statement and not isinstance(node, ast.Call) and (skip := skip_by_call(value)):
            self._skips.append(_skip(skip, place))
        is_effect = count == len(self.claims) and not isinstance(node, ast.Constant) and not skip_by_call(value)
        if is_effect and called(value) not in _ONLY_PRINTS:
            if isinstance(value, ast.Call):
                self.calls.append(self._placed(Claim(value, RUNS), node, place))
            if is_statement:
                self.state = hash((self.state, text(value)))
        return value

    def _inline(self, callee: ast.expr, call: ast.Call | None, place: _Place) -> bool:
        """Walk a helper's body. Without a call, something else is taken to call it."""
        helper = definition_of(callee)
        if not helper or helper.node in self._open or len(self._open) > MAX_DEPTH or self._steps < -_MAX_STEPS:
            return False
        module, function = helper
        is_local = hasattr(callee, "closure")
        if not (is_local or (isinstance(function, Function) and _is_helper(module, function))):
            return False
        variables = getattr(callee, "closure", {}) | {name: ast.Name(name) for name in parameters(function)}
        if call and isinstance(function, Function):
            variables |= _arguments(function, call, Names(module, {}, {}))
        case = f"{place.case} {text(call)}"
        inner = _Place(Names(module, variables, place.names.members), self._guards(place), [], [], case)
        self._open.append(function)
        for statement in getattr(function, "body", []):
            is_method = isinstance(function, ast.ClassDef) and isinstance(statement, Function)
            self._block(statement.body if is_method else [statement], inner._replace(exits=[]) if is_method else inner)
        self._open.pop()
        return True

    def _guards(self, place: _Place) -> tuple[Guard, ...]:
        return *place.conditions, *place.exits, *place.loop_exits

    def _placed(self, claim: Claim, node: ast.AST, place: _Place) -> Claim:
        guards = frozenset([*self._skips, *self._guards(place)])
        callee = claim.subject.func if self.replaced and isinstance(claim.subject, ast.Call) else None
        if callee and not self.replaced.isdisjoint((called(callee), text(callee))):
            guards |= {Guard("on a stand-in for the function that it tests")}
        return evolve(claim, guards=guards, source=f"{text(node)} {place.case}", state=self.state)

    def _add(self, claims: list[Claim], node: ast.AST, place: _Place) -> None:
        self.claims += [self._placed(claim, node, place) for claim in claims]


def _patched_by(call: ast.expr) -> set[str]:
    """The name that a call such as `monkeypatch.setattr(tax, "vat", …)` replaces."""
    if not (isinstance(call, ast.Call) and _PATCHES.fullmatch(text(call.func))):
        return set()
    names = [name for given in call.args[:2] if isinstance(name := literal(given), str)]
    return {name.rpartition(".")[2] for name in names[:1]}


def _case_of(values: dict[str, ast.expr]) -> str:
    return " ".join(map(text, values.values()))


def _is_helper(module: Module, function: Function) -> bool:
    return module.is_test_code or function.name.lstrip("_").startswith("assert")


def _arguments(function: Function, call: ast.Call, outer: Names) -> dict[str, ast.expr]:
    signature = function.args
    names = [one.arg for one in (*signature.posonlyargs, *signature.args)]
    names = names[1:] if names and is_self(ast.Name(names[0])) and not any(map(is_self, call.args[:1])) else names
    defaults = [
        *zip(reversed(names), reversed(signature.defaults), strict=False),
        *zip((one.arg for one in signature.kwonlyargs), signature.kw_defaults, strict=True),
    ]
    given = items_of(ast.Tuple(call.args)) or call.args
    values = {name: filled(default, outer) for name, default in defaults if default}
    values |= dict(zip(names, given, strict=False)) | {one.arg or "": one.value for one in call.keywords}
    if signature.vararg:
        values[signature.vararg.arg] = ast.Tuple(given[len(names) :])
    if signature.kwarg:
        others = [one for one in call.keywords if one.arg not in parameters(function)]
        values[signature.kwarg.arg] = ast.Call(ast.Name("dict"), [], others)
    return values


def _under(place: _Place, word: str, condition: ast.expr, **changes: list[Guard]) -> _Place:
    guard = Guard(f"{word} {text(filled(condition, place.names))}", f"{word} {text(condition)}")
    return place._replace(conditions=(*place.conditions, guard), **changes)  # type: ignore[arg-type]


def _skip(what: str, place: _Place) -> Guard:
    conditions = (*place.conditions, *place.exits, *place.loop_exits)
    wording = " ".join([what, *(guard.text for guard in place.conditions)])
    source = " ".join([what, *(guard.source for guard in place.conditions)]) if what.startswith("an early") else ""
    return Guard(wording, source, is_skip=True, is_certain=not conditions and " without " not in what)


def _fails(statement: ast.stmt) -> bool:
    match statement:
        case ast.Assert(ast.Constant(value)):
            return not value
        case ast.Raise(ast.expr() as error):
            return called(error) == "AssertionError"
        case ast.Expr(ast.Call(callee)):
            return text(callee) in ("pytest.fail", "self.fail", "fail")
    return False


def _action(body: list[ast.stmt], names: Names) -> ast.expr:
    """What is expected to raise: the last thing that a block does."""
    match body[-1:]:
        case [ast.Expr(value) | ast.Assign([ast.Name()], value) | ast.Assert(value)]:
            return filled(value, names)  # type: ignore[no-any-return]
    parts = (part for statement in body[-1:] for part in ast.iter_child_nodes(statement))
    return ast.Tuple([filled(part, names) for part in parts if isinstance(part, ast.expr)])
