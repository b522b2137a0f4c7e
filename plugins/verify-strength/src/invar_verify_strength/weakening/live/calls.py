"""One input as the arguments of each version, whose signatures may differ."""

import ast
from collections.abc import Callable, Iterator
from inspect import Parameter
from typing import Any

from invar_core import read_signature
from invar_python.search import (
    Recipe,
    Record,
    Shape,
    breach_of,
    walk,
)
from invar_python.versions import ClassTerms, Terms, paired
from invar_verify_strength.weakening.live.searching import (
    Incomparable,
    Rejection,
    VersionPair,
)

Arguments = dict[str, Any]
_EMPTY = {Parameter.VAR_POSITIONAL: tuple, Parameter.VAR_KEYWORD: dict}


class Calls:
    """The calls that the base's signature allows, as arguments for each version. `names` gives today's for the old."""

    def __init__(self, pair: VersionPair, old: Terms, new: Terms, *, is_steered: bool = True) -> None:
        self.pair, self.old, self.new = pair, old, new
        # A method that became a function, or the reverse, has no counterpart for its receiver.
        receivers = () if bool(old.owner) == bool(new.owner) else ("self", "cls")
        self.names = paired(*([p.name for p in terms.parameters if p.name not in receivers] for terms in (old, new)))
        pair.enter(earlier=True)
        # Such as a connection, or an abstract class. No clause looks at it, so any value will do.
        self.blank = {
            name for name in old.unmakeable() if not (_reads(old, name) or _reads(new, self.names.get(name, name)))
        }
        self.shape: Record = old.inputs(is_steered=is_steered, blank=self.blank, rival=new.code)
        self._old_receiver = _receiver(old)
        pair.enter(earlier=False)
        self._new_receiver = _receiver(new)
        self._twin: Record = pair.forward.shape(self.shape)
        self._old_defaults = _defaults(old)
        carried = {self.names[name]: value for name, value in self._old_defaults.items() if name in self.names}
        self._new_defaults = {name: pair.forward.value(value) for name, value in carried.items()} | _defaults(new)
        self._added = dict(self._stand_ins())

    def earlier(self, recipe: Recipe) -> Arguments:
        self.pair.turn_to(earlier=True)
        return self._old_receiver({**self._old_defaults, **self.shape.values(recipe)})

    def later(self, recipe: Recipe) -> Arguments:
        self.pair.turn_to(earlier=False)
        given = {self.names[name]: value for name, value in self._twin.values(recipe).items() if name in self.names}
        added = {name: shape.build(shape.simplest()) for name, shape in self._added.items()}
        return self._new_receiver({**self._new_defaults, **added, **given})

    def constructor_refusal(self, recipe: Recipe) -> Rejection | None:
        """For a recipe on which `later` failed: the class that no longer takes its part, if that is the cause."""
        parts = zip(walk(self.shape, recipe), walk(self._twin, recipe), strict=True)
        for (_, shape, part), (_, twin, _) in reversed(list(parts)):  # the innermost first
            if not (isinstance(shape, Record) and shape.style in ("call", "history")):
                continue
            try:
                twin.build(part)
            except Exception as error:
                # A stronger invariant is no weakening, and other exceptions come from a call that no longer fits.
                is_refusal = breach.kind == "precondition" if (breach := breach_of(error)) else _is_refusal(error)
                if is_refusal and isinstance(shape.factory, type) and twin not in self.pair.forward.guessed:
                    name = self.pair.forward.counterpart(shape.factory).__name__
                    return Rejection("constructor", name, type(error).__name__)
                break
        return None

    def later_shape(self) -> Record:
        return self.new.inputs(blank=self.new.unmakeable())

    def source(self, recipe: Recipe) -> str:
        self.pair.enter(earlier=True)
        return self.old.call_source(self.shape, recipe)

    def _stand_ins(self) -> Iterator[tuple[str, Shape]]:
        for name in (parameter.name for parameter in self.new.parameters):
            if name in self.names.values() or name in self._new_defaults:
                continue
            if _reads(self.new, name):
                raise Incomparable(f"its contract uses the new parameter `{name}`, which no earlier call gives")
            yield name, next(field.shape for field in self.later_shape().fields if field.name == name)


def _is_refusal(error: Exception) -> bool:
    return not isinstance(error, TypeError | AttributeError | NameError | ImportError | RecursionError | MemoryError)


def _defaults(terms: Terms) -> Arguments:
    variadic = {parameter.name: _EMPTY[parameter.kind]() for parameter in terms.parameters if parameter.kind in _EMPTY}
    given = (parameter for parameter in terms.parameters if parameter.default is not parameter.empty)
    return variadic | {parameter.name: parameter.default for parameter in given}


def receiver_name(terms: Terms) -> str:
    return next(iter(read_signature(terms.function).parameters), "self")


def _receiver(terms: Terms) -> Callable[[Arguments], Arguments]:
    """A constructor's clauses also see the object that is being made."""
    if not (terms.is_constructor and terms.owner):
        return lambda arguments: arguments
    blank, name = ClassTerms(terms.owner).in_state, receiver_name(terms)
    if terms.attribute == "__new__":
        return lambda arguments: {name: terms.owner, **arguments}
    return lambda arguments: {name: blank({} if terms.attribute == "__init__" else arguments), **arguments}


def _reads(terms: Terms, name: str) -> bool:
    """Whether a clause may, also through a snapshot."""
    limits = (law.when for law in terms.laws if law.when)
    trees = [clause.expression for clause in (*terms.contracts.preconditions, *terms.contracts.postconditions, *limits)]
    return None in trees or any(
        getattr(node, "id", "") in (name, "_", "old", "OLD") for tree in trees if tree for node in ast.walk(tree)
    )
