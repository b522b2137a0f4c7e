"""What an agent test demands, worked out from its source.

The body is walked once. Each variable is replaced by the expression that it was given, and each helper that asserts is
walked in place of its call. So these two tests give the same demand, `used_tool('book')` of `run(agent, 'Hi')`:

    result = run(agent, "Hi")                      PROMPT = "Hi"
    expect(result).used_tool("book")               check(run(agent, PROMPT))

A demand also records the conditions that it stands under, and the statements with an effect that ran before it. If
those change, it may no longer bite, so it no longer counts as the same demand.
"""

import ast
import copy
import re
from collections.abc import Iterator

from attrs import define, field, frozen

from invar_agents.weakening.expressions import (
    MAX_DEPTH,
    Scope,
    binding,
    bounded,
    meaning_of,
    named,
    substituted,
    top_level_value,
    with_code,
    without_runs,
)
from invar_core import digest
from invar_core.weakening.modules import (
    Definition,
    Function,
    Module,
    bound_by,
    looked_up,
    without_docstring,
)

ASSERT, RETURN = "assert", "return"
_ONLY_PRINTS = re.compile(r"(?:print|pprint(?:\.pprint)?|.*\b(?:log|logger|logging)\.\w+)$")


@frozen(kw_only=True)
class Demand:
    """`call` is a call of an `Expectation` method on `result`. Or it is `ASSERT` of a condition, or `RETURN`."""

    call: ast.Call
    result: str
    conditions: tuple[str, ...]
    effects: tuple[str, ...]

    @property
    def method(self) -> str:
        return ast.unparse(self.call.func)


@define
class DemandCollector:
    demands: list[Demand] = field(factory=list)
    effects: list[str] = field(factory=list)

    def read_test(self, module: Module, test: Function, holder: ast.ClassDef | None, agent: str) -> None:
        """`agent` stands for the first parameter, if a factory fills it."""
        names = [parameter.arg for parameter in test.args.args[bool(holder) :]]
        variables: dict[str, ast.expr] = {name: ast.Name(name) for name in names}
        if agent and names:
            variables[names[0]] = ast.Name(agent)
        self._block(test.body, Scope(module, variables, holder), test)

    def _block(self, body: list[ast.stmt], scope: Scope, function: Function) -> ast.expr | None:
        """Gives what a `return` at this level returns. Whatever follows that is never run."""
        for statement in without_docstring(body):
            if isinstance(statement, ast.Return):
                return self._returned(statement, scope, is_last=body is function.body)
            self._statement(statement, scope, function)
        return None

    def _returned(self, statement: ast.Return, scope: Scope, *, is_last: bool) -> ast.expr:
        value = self._evaluated(statement.value or ast.Constant(None), scope)
        if not is_last:
            self._effect(f"return {ast.unparse(value)}", scope)
        elif not scope.depth and not isinstance(value, ast.Constant):
            self._demand(RETURN, [], [], _result_of(value) or value, scope)
        return value

    def _statement(self, statement: ast.stmt, scope: Scope, function: Function) -> None:
        match statement:
            case ast.Assign([ast.Name(name)], given) | ast.AnnAssign(ast.Name(name), _, ast.expr() as given):
                uses = (node for node in ast.walk(function) if isinstance(node, ast.Name) and node.id == name)
                is_used = any(isinstance(node.ctx, ast.Load) for node in uses)
                scope.variables[name] = self._evaluated(given, scope) if is_used else self._performed(given, scope)
            case ast.Expr(given):
                self._performed(given, scope)
            case ast.Assert(test):
                for condition in _conjuncts(substituted(test, scope)):
                    claim, runs = without_runs(with_code(condition, everywhere=False))
                    self._demand(ASSERT, [claim], [], runs, scope)
            case ast.Import() | ast.ImportFrom():
                for name, dotted in bound_by(statement):
                    scope.variables[name] = named(name, scope.module.imported(str(dotted)), scope)
            case ast.Raise(ast.Call(ast.Name("AssertionError")) | ast.Name("AssertionError")):
                self._demand(ASSERT, [ast.Constant(False)], [], None, scope)
            case ast.If() | ast.For() | ast.AsyncFor() | ast.While() | ast.With() | ast.AsyncWith() | ast.Try():
                self._compound(statement, scope, function)
            case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name):
                code = ast.unparse(substituted(statement, scope)).replace(name, "_")
                scope.variables[name] = ast.Name(f"{name}#{digest(code)[:12]}")
            case ast.Pass() | ast.AnnAssign(value=None):
                pass
            case _:
                text = ast.unparse(substituted(statement, scope))
                self._effect(text, scope)
                for name in _stored(statement):
                    scope.variables[name] = ast.Name(f"{name}#{digest(text)[:12]}")

    def _compound(self, statement: ast.stmt, scope: Scope, function: Function) -> None:
        blocks = {key: getattr(statement, key, []) for key in ("body", "orelse", "finalbody")}
        head = copy.copy(statement)
        for key in (key for key in blocks if blocks[key]):
            setattr(head, key, [ast.Pass()] if key == "body" else [])
        targets = _stored(head)
        inner = binding(scope, targets)
        header = " ".join(ast.unparse(substituted(head, inner)).replace(":\n    pass", "").split())
        if isinstance(statement, ast.With | ast.AsyncWith):
            self._effect(header, scope)
        changed: dict[str, list[str]] = {name: [] for name in targets}
        for key, body in blocks.items():
            branch = inner._replace(variables=dict(inner.variables), conditions=(*scope.conditions, f"{header} {key}"))
            self._block(body, branch, function)
            for name, value in branch.variables.items():
                if value is not inner.variables.get(name):
                    changed.setdefault(name, []).append(f"{key} {ast.unparse(value)}")
        for name, values in changed.items():
            earlier = ast.unparse(scope.variables.get(name, ast.Constant(None)))
            scope.variables[name] = ast.Name(f"value#{digest(header, earlier, *values)[:12]}")

    def _performed(self, node: ast.expr, scope: Scope) -> ast.expr:
        """An expression whose value is not used. If it demands nothing, it is there for its effect."""
        count = len(self.demands)
        value = self._evaluated(node, scope)
        is_chain = len(self.demands) > count or isinstance(value, ast.Constant) or _result_of(value) or _is_verify(node)
        only_prints = isinstance(value, ast.Call) and _ONLY_PRINTS.match(ast.unparse(value.func))
        if not (is_chain or only_prints) and any(isinstance(part, ast.Call) for part in ast.walk(node)):
            self._effect(ast.unparse(value), scope)
        return value

    def _evaluated(self, node: ast.expr, scope: Scope) -> ast.expr:
        """As `_substituted`, and it notes the demands that are sure to be made."""
        if isinstance(node, ast.Await):
            return self._evaluated(node.value, scope)
        if not isinstance(node, ast.Call):
            return substituted(node, scope)
        if isinstance(node.func, ast.Attribute) and not self._helper(node.func, scope):
            receiver = self._evaluated(node.func.value, scope)
            if result := _result_of(receiver):
                return self._asserted(node, node.func.attr, receiver, result, scope)
            is_plain = isinstance(node.func.value, ast.Name | ast.Attribute)
            callee = substituted(node.func, scope) if is_plain else ast.Attribute(receiver, node.func.attr)
        else:
            callee = substituted(node.func, scope)
        arguments = [self._evaluated(argument, scope) for argument in node.args]
        keywords = [ast.keyword(keyword.arg, self._evaluated(keyword.value, scope)) for keyword in node.keywords]
        if helper := self._helper(node.func, scope):
            return self._inlined(helper, arguments, keywords, scope)
        return bounded(ast.Call(callee, arguments, sorted(keywords, key=lambda keyword: keyword.arg or "")))

    def _asserted(self, call: ast.Call, method: str, chain: ast.expr, result: ast.expr, scope: Scope) -> ast.expr:
        if method == "verify":
            return result
        judged = with_code(substituted(ast.Call(ast.Constant(0), call.args, call.keywords), scope), everywhere=True)
        assert isinstance(judged, ast.Call)
        # `collect` says only when a failure is raised. Any other option changes what the assertions mean.
        options = [keyword for keyword in getattr(chain, "keywords", ()) if keyword.arg != "collect"]
        subject = with_code(ast.Call(result, [], options), everywhere=False) if options else result
        self._demand(method, judged.args, judged.keywords, subject, scope)
        return chain

    def _helper(self, callee: ast.expr, scope: Scope) -> Definition | None:
        """The function that is called, if it is a part of the test and not of the agent."""
        found: object = None
        if scope.holder and isinstance(callee, ast.Attribute) and ast.unparse(callee.value) in ("self", "cls"):
            methods = (node for node in scope.holder.body if getattr(node, "name", "") == callee.attr)
            found = next((Definition(scope.module, node) for node in methods), None)
        elif isinstance(callee, ast.Name | ast.Attribute):
            found = meaning_of(substituted(callee, scope))
        if not (isinstance(found, Definition) and isinstance(found.node, Function) and scope.depth < MAX_DEPTH):
            return None
        return found if _is_test_helper(found, set()) else None

    def _inlined(
        self, helper: Definition, given: list[ast.expr], keywords: list[ast.keyword], scope: Scope
    ) -> ast.expr:
        function = helper.node
        assert isinstance(function, Function)
        signature, outer = function.args, Scope(helper.module, {})
        names = [one.arg for one in (*signature.posonlyargs, *signature.args) if one.arg not in ("self", "cls")]
        defaults = [
            *zip(reversed(names), reversed(signature.defaults), strict=False),
            *zip((one.arg for one in signature.kwonlyargs), signature.kw_defaults, strict=True),
        ]
        variables = {name: substituted(default, outer) for name, default in defaults if default}
        variables |= dict(zip(names, given, strict=False)) | {one.arg or "": one.value for one in keywords}
        if signature.vararg:
            variables[signature.vararg.arg] = ast.Tuple(given[len(names) :])
        if signature.kwarg:
            variables[signature.kwarg.arg] = ast.Call(ast.Name("dict"), [], keywords)
        decorators = (
            ast.unparse(top_level_value(one, helper.module, is_judge=True)) for one in function.decorator_list
        )
        inner = Scope(helper.module, variables, scope.holder, (*scope.conditions, *decorators), scope.depth + 1)
        return self._block(function.body, inner, function) or ast.Constant(None)

    def _demand(
        self, method: str, given: list[ast.expr], keywords: list[ast.keyword], result: ast.expr | None, scope: Scope
    ) -> None:
        call, subject = ast.Call(ast.Name(method), given, keywords), ast.unparse(result) if result else ""
        self.demands.append(Demand(call=call, result=subject, conditions=scope.conditions, effects=tuple(self.effects)))

    def _effect(self, text: str, scope: Scope) -> None:
        self.effects.append(": ".join((*scope.conditions, text)))


def _is_test_helper(definition: Definition, seen: set[ast.stmt]) -> bool:
    module, function = definition
    seen.add(function)
    for node in ast.walk(function):
        # An application's own functions have `assert` statements too.
        if isinstance(node, ast.Assert) and (
            module.is_test_code or re.match(r"_?(assert|check|verify)", getattr(function, "name", ""))
        ):
            return True
        found = looked_up(module, node) if isinstance(node, ast.Name | ast.Attribute) else None
        word = found if isinstance(found, str) else getattr(node, "attr", "")
        if re.fullmatch(r"invar_agents\..*\b(expect|\w+Adapter|run_agent)|expect|pytest\.\w+", word):
            return True
        is_new = isinstance(found, Definition) and isinstance(found.node, Function) and found.node not in seen
        if is_new and isinstance(found, Definition) and _is_test_helper(found, seen):
            return True
    return False


def _result_of(value: ast.expr) -> ast.expr | None:
    """The result that a chain of assertions is about, if `value` is one."""
    if isinstance(value, ast.Call) and re.fullmatch(
        r"(invar_agents\.(\w+\.)?)?(expect|Expectation)", ast.unparse(value.func)
    ):
        return next(iter([*value.args, *(one.value for one in value.keywords if one.arg == "result")]), None)
    return None


def _is_verify(node: ast.expr) -> bool:
    return isinstance(node, ast.Call) and getattr(node.func, "attr", "") == "verify"


def _conjuncts(condition: ast.expr) -> Iterator[ast.expr]:
    if isinstance(condition, ast.BoolOp) and isinstance(condition.op, ast.And):
        for part in condition.values:
            yield from _conjuncts(part)
    else:
        yield condition


def _stored(statement: ast.stmt) -> list[str]:
    names = (node for node in ast.walk(statement) if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load))
    return list(dict.fromkeys(node.id for node in names))
