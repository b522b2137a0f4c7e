"""The states of an object in both versions, and those that an invariant rejected and now accepts."""

from collections.abc import Sequence
from typing import Any

from invar_python.search import Recipe, Record, Trial, abridged, recipe_or_none
from invar_python.versions import ClassTerms, paired
from invar_verify_strength.weakening.live.searching import PASSED, REFUSED, Incomparable, VersionPair, rejection


class States:
    """Objects are made without their constructor, which would refuse the very states that matter."""

    def __init__(self, pair: VersionPair, old: ClassTerms, new: ClassTerms, seen: Sequence[Any] = ()) -> None:
        self._pair, self._old, self._new = pair, old, new
        self._old_usual = _usual_state(pair, old, earlier=True)
        before = list(dict.fromkeys([*old.attributes, *self._old_usual]))
        self._new_usual = _usual_state(pair, new, earlier=False)
        self.shape: Record = new.states([self._new_usual, *map(new.state_of, seen)])
        after = list(dict.fromkeys([*new.attributes, *self._new_usual]))
        if len(before) != len(after) and set(before) - set(after) and set(after) - set(before):
            raise Incomparable(f"{new.cls.__name__} holds other attributes now, so its states cannot be matched")
        self._names = paired(after, before)

    def usual(self) -> Recipe | None:
        return recipe_or_none(self.shape, self._new_usual)

    def recipe_of(self, instance: Any) -> Recipe | None:
        return recipe_or_none(self.shape, self._new.state_of(instance))

    def earlier(self, recipe: Recipe, instance: Any = None) -> Any:
        self._pair.turn_to(earlier=True)
        state = {self._names.get(k, k): v for k, v in self._pair.back.shape(self.shape).build(recipe).items()}
        return self._old.in_state(self._old_usual | state if instance is None else state, instance)

    def later(self, recipe: Recipe, instance: Any = None) -> Any:
        self._pair.turn_to(earlier=False)
        state = self.shape.build(recipe)
        return self._new.in_state(self._new_usual | state if instance is None else state, instance)

    def source(self, recipe: Recipe) -> str:
        self._pair.enter(earlier=False)
        parts = zip(self.shape.fields, recipe, strict=True)
        attributes = ", ".join(f"{field.name}={self._new.source(field.shape, part)}" for field, part in parts)
        return f"{self._new.cls.__name__} with {attributes}"


def _usual_state(pair: VersionPair, terms: ClassTerms, *, earlier: bool) -> dict[str, Any]:
    pair.enter(earlier=earlier)
    shape = terms.instances() if pair.runs_body and not terms.is_skipped else None
    states = pair.attempted([lambda: terms.state_of(shape.build(shape.simplest()))] if shape else [])
    return states[0] if states else {}


def compare_invariants(pair: VersionPair, old: ClassTerms, new: ClassTerms) -> None:
    states = States(pair, old, new)
    states.shape = new.narrowed(states.shape)
    pair.back.shape(states.shape)  # made before a solver watches

    def judge(recipe: Recipe) -> Trial:
        today = {"self": states.later(recipe)}
        if rejection("invariant", new.invariants, lambda clause: clause.holds(today)):
            return REFUSED
        before = {"self": states.earlier(recipe)}
        rejected = rejection("invariant", old.invariants, lambda clause: clause.holds(before))
        return rejected.trial() if rejected else PASSED

    starts = [state for state in [states.usual()] if state is not None]
    found, _ = pair.search("states", states.shape.fields, judge, [*old.code, *new.code, old.cls, new.cls], starts)
    if found:
        state, why = states.source(found[0]), found[1]
        message = f"{abridged(state)} is now accepted, and {why} rejected it"
        now = [clause.source for clause in new.invariants]
        pair.answer.report(message, change=why.kind, state=state, predicate=why.by, now=now)
