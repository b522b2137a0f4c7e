"""Decides, once, which of a call's values a predicate receives."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextvars import ContextVar
from inspect import Parameter, Signature
from types import FunctionType, SimpleNamespace
from typing import Any, Literal, NamedTuple

from invar_runtime._bytecode import attributes_read, function_behind, may_iterate, mentioned_names
from invar_runtime._contract import Contract
from invar_runtime._holders import sparing_attributes
from invar_runtime._implicit import implicit_names, is_lambda, with_globals
from invar_runtime._iterators import evaluate_sparing
from invar_runtime._signatures import signature_of

Form = Literal["pre", "post", "relates", "relates_multi", "invariant"]
Predicate = Callable[..., object]

# Inputs other than parameters. No parameter can have these names.
RESULT = "$result"
OLD = "$old"

_RECEIVERS = ("self", "cls")
_POSITIONAL = (Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD)
_VARIADIC = (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)


class BindingError(Exception):
    """The predicate does not fit the function. The text continues 'the precondition of f'."""


class Binding(NamedTuple):
    """A callable, and the inputs to give it: parameter names, RESULT or OLD."""

    call: Predicate
    positional: tuple[str, ...] = ()
    keywords: tuple[tuple[str, str], ...] = ()
    copies: frozenset[str] = frozenset()  # The parameters that OLD has to hold.
    subject: str | None = None  # The one input of a predicate that is not bound by name.
    may_iterate: bool = True

    @property
    def inputs(self) -> tuple[str, ...]:
        return self.positional + tuple(name for _, name in self.keywords)

    def evaluate(self, values: Mapping[str, object]) -> object:
        positional = [values[name] for name in self.positional]
        keywords = {key: values[name] for key, name in self.keywords}
        if self.may_iterate:
            return evaluate_sparing(self.call, positional, keywords)
        return self.call(*positional, **keywords)


def bind(form: Form, predicate: Predicate, function_name: str, function: Signature) -> Binding:
    """Fit `predicate` to the function, or raise `BindingError`."""
    if not callable(predicate):
        raise BindingError(f"needs a predicate such as `lambda x: x > 0`, not {predicate!r}")
    own = _published_signature(predicate)
    if form in ("relates", "relates_multi"):
        binding = _bind_relation(form, predicate, own, function)
    elif form == "invariant":
        if not _takes(own, 1):
            raise BindingError("has to take the object alone, as in `lambda self: self.size >= 0`")
        binding = Binding(predicate, ("self",), subject="self")
    elif own is None or _tests_one_value(form, predicate, own, function):
        binding = _bind_subject(form, predicate, function)
    else:
        binding = _bind_by_name(form, predicate, own, function)

    binding = binding._replace(may_iterate=may_iterate(predicate))
    if binding.may_iterate and binding.call is predicate:
        binding = binding._replace(call=sparing_attributes(predicate))
    behind = function_behind(predicate)
    if behind and function_name.rpartition(".")[2] in mentioned_names(behind.__code__):
        return binding._replace(call=_without_reentry(binding.call))
    return binding


def _published_signature(predicate: Predicate) -> Signature | None:
    try:
        return signature_of(predicate)
    except ValueError:  # Some builtins, such as `bool`, publish none.
        return None


def _arguments(function: Signature) -> list[Parameter]:
    """The parameters after `self` or `cls`, or that one if it stands alone."""
    parameters = list(function.parameters.values())
    return parameters[1:] if parameters[1:] and parameters[0].name in _RECEIVERS else parameters


def _tests_one_value(form: Form, predicate: Predicate, own: Signature, function: Signature) -> bool:
    """Whether the predicate was written for any one value, so that its names mean nothing."""
    if isinstance(predicate, Contract):
        return True
    if form == "post" and own.parameters and not _named(own):
        return True
    required = [parameter for parameter in _named(own) if parameter.default is parameter.empty]
    first = next(iter(own.parameters.values()), None)
    if first and first.kind == first.POSITIONAL_ONLY and len(required) <= 1 and not isinstance(predicate, FunctionType):
        return True
    if is_lambda(predicate) or len(required) != 1 or required[0].kind not in _POSITIONAL:
        return False
    only = required[0]
    if form == "post":
        # `@post(is_sorted)` is about the result, even if both functions call their parameter `items`.
        return only.name not in (*_RECEIVERS, "old") and function.return_annotation not in (None, "None")
    return only.name != "_" and only.name not in function.parameters and len(_arguments(function)) == 1


def _named(signature: Signature) -> list[Parameter]:
    return [parameter for parameter in signature.parameters.values() if parameter.kind not in _VARIADIC]


def _bind_subject(form: Form, predicate: Predicate, function: Signature) -> Binding:
    if form == "post":
        return Binding(predicate, (RESULT,), subject=RESULT)
    arguments = _arguments(function)
    if not arguments:
        raise BindingError("tests the first argument, but the function takes none")
    if arguments[0].kind not in _VARIADIC:
        return Binding(predicate, (arguments[0].name,), subject=arguments[0].name)
    return _adapted(list(function.parameters), lambda values: predicate(_first(arguments, values)))


def _first(arguments: list[Parameter], values: dict[str, Any]) -> object:
    """The first argument of a call, looking inside `*args` and `**kwargs`."""
    for argument in arguments:
        value = values[argument.name]
        if argument.kind not in _VARIADIC:
            return value
        if value:
            return value[0] if argument.kind == argument.VAR_POSITIONAL else next(iter(value.values()))
    raise TypeError("the contract tests the first argument, but the call passed none")


def _bind_relation(form: Form, relation: Predicate, own: Signature | None, function: Signature) -> Binding:
    takes_receiver = own is not None and next(iter(own.parameters), None) in _RECEIVERS
    arguments = list(function.parameters.values()) if takes_receiver else _arguments(function)
    if form == "relates":
        if not arguments or not _takes(own, 2):
            raise BindingError("needs a first argument, and a relation of it and the result")
        if arguments[0].kind not in _VARIADIC:
            return Binding(relation, (arguments[0].name, RESULT))
        return _adapted(
            [*function.parameters, RESULT],
            lambda values: relation(_first(arguments, values), values[RESULT]),
        )

    fixed = [argument for argument in arguments if argument.kind in _POSITIONAL]
    if rest := _variadic(function, Parameter.VAR_POSITIONAL):
        names = [parameter.name for parameter in fixed]
        return _adapted(
            [*names, rest, RESULT],
            lambda values: relation(*[values[n] for n in names], *values[rest], values[RESULT]),
        )
    while not _takes(own, len(fixed) + 1):
        if not fixed or fixed[-1].default is Parameter.empty:
            raise BindingError("has to take each positional argument and then the result")
        fixed.pop()
    return Binding(relation, (*(parameter.name for parameter in fixed), RESULT))


def _takes(signature: Signature | None, count: int) -> bool:
    try:
        return signature is None or bool(signature.bind(*range(count)))
    except TypeError:
        return False


def _variadic(signature: Signature, kind: object) -> str | None:
    return next((name for name, parameter in signature.parameters.items() if parameter.kind == kind), None)


def _bind_by_name(form: Form, predicate: Predicate, own: Signature, function: Signature) -> Binding:
    """Match the predicate's parameters, `own`, to the function's by name.

    A lone `_` gets all the arguments as attributes. If each parameter has a source, the predicate is called directly,
    which is the fast case. Otherwise an adapter builds each call: it fills `*args` and `**kwargs` with what is left
    over, looks for other names in the function's `**kwargs`, and supplies arguments that the body reads as globals.
    """
    names = list(function.parameters)
    if form == "pre" and list(own.parameters) == ["_"] and _named(own) and "_" not in names:
        return _adapted(names, lambda values: predicate(SimpleNamespace(**values)))

    sources = _sources(form, own, function)
    copies = _copies(predicate, names) if OLD in sources.values() else frozenset()
    implicit = implicit_names(predicate, names)
    if not implicit and len(sources) == len(own.parameters):
        positional = [sources[p.name] for p in own.parameters.values() if p.kind in _POSITIONAL]
        keywords = [(p.name, sources[p.name]) for p in _named(own) if p.kind == p.KEYWORD_ONLY]
        return Binding(predicate, tuple(positional), tuple(keywords), copies)

    extra = _variadic(function, Parameter.VAR_KEYWORD)
    leftovers = _leftovers(own, function, {*sources.values()})

    def call(values: dict[str, Any]) -> object:
        spare = dict(values[extra]) if extra in values else {}
        args: list[object] = []
        kwargs: dict[str, object] = {}
        for name, parameter in own.parameters.items():
            if parameter.kind == parameter.VAR_POSITIONAL:
                for p in leftovers[name]:
                    args += values[p.name] if p.kind == p.VAR_POSITIONAL else [values[p.name]]
            elif parameter.kind == parameter.VAR_KEYWORD:
                kwargs.update({key: spare[key] for key in spare if key not in sources})
                kwargs.update({p.name: values[p.name] for p in leftovers[name]})
            else:
                value = values[sources[name]] if name in sources else spare.pop(name, parameter.default)
                if parameter.kind == parameter.KEYWORD_ONLY:
                    kwargs[name] = value
                else:
                    args.append(value)
        if implicit:
            return with_globals(predicate, {n: values[n] for n in implicit})(*args, **kwargs)
        return predicate(*args, **kwargs)

    inputs = [*sources.values(), *implicit, *(p.name for ps in leftovers.values() for p in ps)]
    if extra and len(sources) < len(own.parameters):
        inputs.append(extra)
    return _adapted(list(dict.fromkeys(inputs)), call)._replace(copies=copies)


def _sources(form: Form, own: Signature, function: Signature) -> dict[str, str]:
    """The input for each named parameter of the predicate that does not keep its default."""
    named = _named(own)
    sources = {parameter.name: parameter.name for parameter in named if parameter.name in function.parameters}
    if form == "post":
        unmatched = [parameter for parameter in named if parameter.name not in sources]
        if any(parameter.name == "old" for parameter in unmatched):
            sources["old"] = OLD
        required = [
            parameter.name
            for parameter in unmatched
            if parameter.name != "old" and parameter.default is parameter.empty
        ]
        # Where the function has a `result` of its own, another name frees it for the argument.
        if any(parameter.name == "result" for parameter in named) and not ("result" in sources and required):
            sources["result"] = RESULT
        elif required:
            sources[required[0]] = RESULT

    missing = [p.name for p in named if p.name not in sources and p.default is p.empty]
    if missing:
        raise BindingError(
            f"names {', '.join(map(repr, missing))}, which the function lacks; "
            f"its parameters are: {', '.join(function.parameters) or 'none'}"
        )
    return sources


def _leftovers(own: Signature, function: Signature, taken: set[str]) -> dict[str, list[Parameter]]:
    """The function's parameters that fall to the predicate's `*args` and `**kwargs`."""
    free = [p for p in function.parameters.values() if p.name not in {*taken, *own.parameters}]
    leftovers: dict[str, list[Parameter]] = {}
    if star := _variadic(own, Parameter.VAR_POSITIONAL):
        if star == _variadic(function, Parameter.VAR_POSITIONAL):
            leftovers[star] = [function.parameters[star]]
        else:
            leftovers[star] = [p for p in free if p.kind <= p.VAR_POSITIONAL]
        free = [p for p in free if p.kind == p.KEYWORD_ONLY]
    if stars := _variadic(own, Parameter.VAR_KEYWORD):
        same = stars == _variadic(function, Parameter.VAR_KEYWORD)
        leftovers[stars] = [] if same else [p for p in free if p.kind not in _VARIADIC]
    return leftovers


def _copies(predicate: Predicate, names: list[str]) -> frozenset[str]:
    behind = function_behind(predicate)
    read = attributes_read(behind.__code__, "old") if behind else None
    if read is None or "__dict__" in read:
        return frozenset(names)
    if unknown := sorted(read.difference(names)):
        hint = f"; for an attribute, write old.self.{unknown[0]}" if "self" in names else ""
        raise BindingError(f"reads old.{unknown[0]}, but the function has no such parameter{hint}")
    return frozenset(read)


def _adapted(inputs: list[str], call: Callable[[dict[str, Any]], object]) -> Binding:
    """The slower binding for a predicate that cannot take its inputs as they are."""
    return Binding(lambda *given: call({n: given[i] for i, n in enumerate(inputs)}), tuple(inputs))


def _without_reentry(predicate: Predicate) -> Predicate:
    """Stop `@post(lambda result: f(result) == result)` on `f` from checking itself.

    Nested checks end anyway, but a level later, which would multiply the calls of a recursive `f`.
    """
    running = ContextVar("running", default=False)

    def guarded(*args: object, **kwargs: object) -> object:
        if running.get():
            return True
        token = running.set(True)
        try:
            return predicate(*args, **kwargs)
        finally:
            running.reset(token)

    return guarded
