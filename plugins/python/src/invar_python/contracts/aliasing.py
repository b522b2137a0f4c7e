"""Trying a function that changes objects with one object for two of its parameters."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import combinations, islice

from invar_core import read_annotations
from invar_python.calling.aliasing import Aliased
from invar_python.contracts.condition import ContractBreaks
from invar_python.contracts.subject import ContractSubject
from invar_python.engine.inputs.shapes import Choice, Recipe, Scalar
from invar_python.engine.search import Search, SearchOver

_MAX_PAIRS = 6


def refuted_by_aliasing(subject: ContractSubject, valid: list[Recipe]) -> Search | None:
    """A search that has found a counterexample among the valid inputs, once two of their arguments were made one."""
    for first, second in islice(_pairs(subject), _MAX_PAIRS) if subject.constants.changes_objects else ():
        shape = Aliased(subject.shape.fields, first=first, second=second)
        breaks = ContractBreaks(subject.target, subject.shape, subject.caller)  # a law builds its own arguments
        search = Search(shape, breaks, subject.constants, subject.budget)
        with search.running(), suppress(SearchOver):
            for recipe in valid[:: len(valid) // subject.budget.examples + 1]:
                search.attempt(recipe)
        if search.found:
            return search
    return None


def _pairs(subject: ContractSubject) -> Iterator[tuple[int, int]]:
    """Parameters with one annotation, and `self` with any other."""
    annotations = read_annotations(subject.target.body)
    fields = {
        index: field
        for index, field in enumerate(subject.shape.fields)
        if not isinstance(field.shape, Scalar | Choice) and not field.kind.name.startswith("VAR_")
    }
    for first, second in combinations(fields, 2):
        is_receiver = first == 0 and subject.target.style == "method"
        annotation = annotations.get(fields[first].name)
        if is_receiver or (annotation is not None and annotation == annotations.get(fields[second].name)):
            yield first, second
