"""Generates a wrapper with the function's own signature and its checks written out inline.

Only parameter names, which `inspect` has validated as identifiers, enter the generated text.
A `$` marks the wrapper's own names, and becomes a prefix that no parameter starts with.
"""

from __future__ import annotations

import functools
import inspect
import sys
from collections.abc import AsyncGenerator, Awaitable, Callable
from contextlib import contextmanager
from inspect import Parameter, Signature
from types import CodeType, FunctionType
from typing import TYPE_CHECKING, Any

from invar_runtime._binding import OLD, RESULT
from invar_runtime._bytecode import nested_code, only_compares
from invar_runtime._clause import Clause, name_of
from invar_runtime._errors import ContractDefinitionError
from invar_runtime._iterators import PLAIN_TYPES, holds_iterator
from invar_runtime._managers import manager_decorator
from invar_runtime._nesting import BUSY, evaluate
from invar_runtime._snapshot import take_snapshot

if TYPE_CHECKING:
    from invar_runtime._layer import Layer

_EVALUATE = """\
if {needs_care}:
    $verdict = $evaluate($predicate{index}, {arguments})
else:
    try:
        $busy = True
        $verdict = $predicate{index}({arguments})
    finally:
        $busy = False
"""

# The commonest predicate, such as `lambda n: n > 0`, leads back to its function only if a class's own `__gt__` calls
# that. So it is spared even the flag, until it does recurse.
_EVALUATE_COMPARISON = """\
try:
    $verdict = $predicate{index}({arguments})
except $RecursionError:
    $predicate{index} = $nestable{index}
    $verdict = $predicate{index}({arguments})
"""

_CHECK = """\
try:
{evaluation}
except $Exception as $error:
    $clause{index}.annotate($error)
    raise
if $verdict is not True and not $clause{index}.accepts($verdict):
    raise $clause{index}.violation($verdict, {values})
"""

_FUNCTION = """\
$result = {call}
{checks}
return $result
"""

_COROUTINE = """\
$result = await {call}
{checks}
return $result
"""

_GENERATOR = """\
$items = {call}
$resume, $sent = $items.send, None
try:
    while True:
        try:
            $result = $resume($sent)
        except $StopIteration as $stop:
            return $stop.value
{checks}
        try:
            $resume, $sent = $items.send, (yield $result)
        except $GeneratorExit:
            raise
        except $BaseException as $error:
            $resume, $sent = $items.throw, $error
finally:
    $items.close()
"""

_ASYNC_GENERATOR = """\
$items = {call}
$step = $first_step($items)
try:
    while True:
        try:
            $result = await $step
        except $StopAsyncIteration:
            return
{checks}
        try:
            $sent = yield $result
        except $GeneratorExit:
            raise
        except $BaseException as $error:
            $step = $items.athrow($error)
        else:
            $step = $items.asend($sent)
finally:
    await $items.aclose()
"""

_AS_CALLED = "*$args, **$kwargs"
_STARS: dict[object, str] = {Parameter.VAR_POSITIONAL: "*", Parameter.VAR_KEYWORD: "**"}


def build_wrapper(layer: Layer) -> FunctionType:
    """The function that checks `layer` around each call."""
    decorator = manager_decorator(layer.wrapped)
    if not (decorator and layer.postconditions):
        return _build(layer, layer.wrapped, _form_of(layer.wrapped))
    # Postconditions are about what `with` gives, so they go around the generator inside.
    generator = vars(layer.wrapped)["__wrapped__"]
    form = _GENERATOR if decorator is contextmanager else _ASYNC_GENERATOR
    checked = _build(layer._replace(preconditions=()), generator, form)
    return _build(layer._replace(postconditions=()), decorator(checked), _FUNCTION)


def _form_of(function: Callable[..., Any]) -> str:
    if inspect.isasyncgenfunction(function):
        return _ASYNC_GENERATOR
    if inspect.isgeneratorfunction(function):
        return _GENERATOR
    return _COROUTINE if inspect.iscoroutinefunction(function) else _FUNCTION


def _build(layer: Layer, function: Callable[..., Any], form: str) -> FunctionType:
    parameters = layer.signature.parameters
    prefix = "_invar_"
    while any(name.startswith(prefix) for name in parameters):
        prefix += "_"

    scope = {prefix + name: value for name, value in _own_names(layer, function).items()}
    scope.update(__name__=__name__, __tracebackhide__=True)

    def define(source: str) -> FunctionType:
        name = name_of(layer.wrapped)
        code = _compile(f"def enclosing($busy):\n{_indent(source, 1)}".replace("$", prefix))
        code = code.replace(co_name=name.rpartition(".")[2], co_qualname=name)
        return FunctionType(code, scope, closure=(BUSY,) if code.co_freevars else None)

    bare = str(Signature([Parameter(parameter.name, parameter.kind) for parameter in parameters.values()]))
    if not hasattr(layer.wrapped, "__wrapped__"):
        return _with_defaults(define(_source(layer, form, bare, _forwarded(layer.signature))), layer.signature)

    # Another decorator can tell `f(1)` from `f(x=1)`, so it gets the call as it was made.
    names = f"[{', '.join(parameters)}]"
    scope[prefix + "bind"] = _with_defaults(define(f"def bind{bare}: return {names}"), layer.signature)
    binding = f"{names} = $bind({_AS_CALLED})\n" if layer.preconditions or layer.postconditions else ""
    return define(_source(layer, form, f"({_AS_CALLED})", _AS_CALLED, binding))


def _with_defaults(function: FunctionType, signature: Signature) -> FunctionType:
    optional = [parameter for parameter in signature.parameters.values() if parameter.default is not parameter.empty]
    function.__defaults__ = (
        tuple(parameter.default for parameter in optional if parameter.kind != parameter.KEYWORD_ONLY) or None
    )
    function.__kwdefaults__ = {
        parameter.name: parameter.default for parameter in optional if parameter.kind == parameter.KEYWORD_ONLY
    } or None
    return function


@functools.lru_cache(maxsize=256)
def _compile(source: str) -> CodeType:
    """The code of the function inside the one that `source` defines."""
    _module, _enclosing, code = nested_code(compile(source, "<invar contracts>", "exec"))
    return code


def _own_names(layer: Layer, function: Callable[..., Any]) -> dict[str, object]:
    # A parameter may shadow any builtin, so those go under the prefix as well.
    classes = (Exception, BaseException, GeneratorExit, StopIteration, StopAsyncIteration, RecursionError, type)
    names: dict[str, object] = {cls.__name__: cls for cls in classes}
    names.update(
        function=function,
        evaluate=evaluate,
        holds_iterator=holds_iterator,
        plain=PLAIN_TYPES,
        snapshot=take_snapshot,
        first_step=_first_step,
        DefinitionError=ContractDefinitionError,
        problems="\n".join(layer.problems),
    )
    for index, clause in enumerate(layer.preconditions + layer.postconditions):
        names[f"clause{index}"] = clause
        names[f"predicate{index}"] = clause.binding.call
        names[f"nestable{index}"] = functools.partial(evaluate, clause.binding.call)
    return names


def _source(layer: Layer, form: str, header: str, forwarded: str, binding: str = "") -> str:
    names = list(layer.signature.parameters)
    clauses = layer.preconditions + layer.postconditions
    checks = [_check(index, clause, layer.signature) for index, clause in enumerate(clauses)]
    before = binding + "".join(checks[: len(layer.preconditions)])
    after = "".join(checks[len(layer.preconditions) :])

    copied = [name for name in names if any(name in clause.binding.copies for clause in clauses)]
    if any(OLD in clause.binding.inputs for clause in clauses):
        before += f"$old = $snapshot({_dict_of(copied)})\n"
    if layer.problems:
        before = "raise $DefinitionError($problems)\n"

    keyword = "async def" if form in (_COROUTINE, _ASYNC_GENERATOR) else "def"
    checks_level = 2 if form in (_GENERATOR, _ASYNC_GENERATOR) else 0
    body = form.format(call=f"$function({forwarded})", checks=_indent(after, checks_level))
    shared = "".join(f"global $predicate{index}\n" for index in range(len(clauses)))
    shared += "nonlocal $busy\n" if "$busy" in before + body else ""
    return f"{keyword} wrapper{header}:\n{_indent(shared + before + body, 1)}"


def _check(index: int, clause: Clause, signature: Signature) -> str:
    binding, names = clause.binding, list(signature.parameters)
    arguments = [*binding.positional, *(f"{key}={name}" for key, name in binding.keywords)]
    values = names if clause.kind == "precondition" else [*names, RESULT]
    if OLD in binding.inputs:
        values = [*values, OLD]
    tests = [_iterator_test(name, signature) for name in binding.inputs] if binding.may_iterate else []
    needs_care = " or ".join(["$busy", *tests])
    template = _EVALUATE_COMPARISON if only_compares(binding.call) else _EVALUATE
    evaluation = template.format(index=index, needs_care=needs_care, arguments=", ".join(arguments))
    return _CHECK.format(index=index, evaluation=_indent(evaluation, 1), values=_dict_of(values))


def _iterator_test(name: str, signature: Signature) -> str:
    if name in signature.parameters and signature.parameters[name].kind == Parameter.VAR_KEYWORD:
        return f"$holds_iterator({name})"
    return f"($type({name}) not in $plain and $holds_iterator({name}))"


def _dict_of(names: list[str]) -> str:
    # RESULT and OLD begin with `$`, which has to stay as it is in the keys.
    keys = [repr(name).replace("$", r"\x24") for name in names]
    return "{" + ", ".join(f"{key}: {name}" for key, name in zip(keys, names, strict=True)) + "}"


def _forwarded(signature: Signature) -> str:
    return ", ".join(
        f"{name}={name}" if parameter.kind == parameter.KEYWORD_ONLY else _STARS.get(parameter.kind, "") + name
        for name, parameter in signature.parameters.items()
    )


def _indent(text: str, levels: int) -> str:
    return "".join("    " * levels + line for line in text.splitlines(keepends=True))


def _first_step(items: AsyncGenerator[Any, Any]) -> Awaitable[Any]:
    """Start `items` unseen by the event loop, which would race its wrapper to close it."""
    hooks = sys.get_asyncgen_hooks()
    sys.set_asyncgen_hooks(firstiter=None, finalizer=lambda _items: None)
    try:
        return items.asend(None)
    finally:
        sys.set_asyncgen_hooks(*hooks)
