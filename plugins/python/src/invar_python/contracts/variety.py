"""Whether a search varied every parameter. One that kept a single value is no evidence about its other values."""

import ast
import re
from collections import Counter, defaultdict
from collections.abc import Container, Iterator, Sequence
from typing import Any, NamedTuple

from attrs import frozen

from invar_python.confinement.ownership import is_project_class
from invar_python.engine.inputs.recipes import encode
from invar_python.engine.inputs.rendering import Renderer
from invar_python.engine.inputs.shapes import (
    OMITTED,
    Choice,
    Many,
    OneOf,
    Recipe,
    Record,
    Scalar,
    Shape,
    has_builder,
    shapes_in,
    walk,
)

# A field of an object that was seldom built may have kept its value by chance.
_OFTEN = 20
_ANNOTATE = "Annotate it with a type that can be built"


class Place(NamedTuple):
    """A parameter. `owner` names the class or method that takes it, and is empty for the function under test."""

    owner: str
    name: str

    def __str__(self) -> str:
        return f"`{self.name}` of {self.owner}" if self.owner else f"`{self.name}`"


@frozen
class Variety:
    """`problem` names a parameter that was never varied. Those `from_doctests` took only the doctests' values."""

    problem: str = ""
    from_doctests: tuple[Place, ...] = ()


def variety_of(shape: Record, valid: Sequence[Recipe], clauses: Sequence[Any], *, is_sampled: bool) -> Variety:
    """`clauses` say which inputs are valid. Unless `is_sampled`, each input stands for a whole path of a solver.

    A place is a parameter of the function, or of a constructor or method that builds its arguments. It is covered
    once two valid inputs differ in it, or if it has no other value to take: its type lists all its values, which
    every searcher tries, or a precondition fixes it.
    """
    records = dict(_named_records(shape))
    shapes: dict[Place, list[Shape]] = defaultdict(list)
    for record, owner in records.items():
        for field in record.fields:
            shapes[Place(owner, field.name)].append(field.shape)
    # A recursive type has a gap at its bottom only, so a place has one only if it does at every depth.
    gaps = {place: _gap_of(found[0]) for place, found in shapes.items() if all(map(_gap_of, found))}
    fixed = _fixed_names(clauses)
    wanted = {
        place
        for place, found in shapes.items()
        if place.name not in fixed and (place in gaps or (is_sampled and not all(map(_is_listed, found))))
    }
    constant, uses = _constant_places(shape, valid, records, wanted, gaps)
    for place in (place for place in shapes if place in constant):
        if place in gaps and uses[place]:
            return Variety(f"{place} was never varied ({gaps[place]}). {_advice(place, _ANNOTATE)}")
        if not place.owner or (uses[place] >= _OFTEN and not _may_be_fixed_unseen(place, shape, records, clauses)):
            advice = _advice(place, "Add a doctest with another valid value")
            return Variety(f"{place} was never varied: only one valid value was found. {advice}")
    if gap := next((part.gap for part in shapes_in(shape) if isinstance(part, Record) and part.gap), ""):
        return Variety(gap)
    return Variety(from_doctests=tuple(place for place in gaps if place in wanted - constant))


def _advice(place: Place, first: str) -> str:
    where = f" on {place.owner}" if place.owner else ""
    return f"{first}, or list its values in @strategy({place.name}=[...]){where}"


def _named_records(shape: Record) -> Iterator[tuple[Record, str]]:
    """The calls whose parameters the user wrote. A history's steps only lead up to the call, so they do not count."""
    parts = [part for part in shapes_in(shape) if isinstance(part, Record)]
    is_sequence = bool(shape.fields) and getattr(shape.fields[0].shape, "style", "") == "step"
    for part in parts:
        if part is shape and not is_sequence:
            yield part, ""
        elif part.style == "step" and getattr(part.factory, "may_change", False):
            yield part, part.factory.name
        elif isinstance(part.factory, type) and is_project_class(part.factory) and not part.is_wrapper:
            yield part, part.factory.__qualname__
        elif part.title:
            yield part, part.title


def _constant_places(
    shape: Record, valid: Sequence[Recipe], records: dict[Record, str], wanted: set[Place], gaps: Container[Place]
) -> tuple[set[Place], Counter[Place]]:
    """Those in which no two inputs differ, and how often each was given a value."""
    constant, first, uses = set(wanted), dict[Place, object](), Counter[Place]()
    for recipe in reversed(valid):
        if not constant:
            break
        for _, part, values in walk(shape, recipe):
            for field, value in zip(part.fields, values, strict=True) if isinstance(part, Record) else ():
                if part in records and (place := Place(records[part], field.name)) in constant:
                    uses[place] += 1
                    if first.setdefault(place, key := _key(field.shape, value, place in gaps)) != key:
                        constant.remove(place)
    return constant, uses


def _key(shape: Shape, recipe: Recipe, has_gap: bool) -> object:
    """Where no values are generated, the ways of giving none are one: left out, `None` or an empty list."""
    if not has_gap:
        # Different parts may build the same value.
        return Renderer({}).source(shape, recipe) if has_builder(shape) else encode(recipe)
    values = (part.values[index] for _, part, index in walk(shape, recipe) if isinstance(part, Choice) and part.gap)
    return [id(value) for value in values if value is not None and value is not OMITTED]


def _gap_of(shape: Shape) -> str:
    """Why no values are generated for the shape, or ""."""
    if isinstance(shape, OneOf):
        has_values = any(not _is_listed(member) and not _gap_of(member) for member in shape.members)
        return "" if has_values else next(filter(None, map(_gap_of, shape.members)), "")
    return _gap_of(shape.element) if isinstance(shape, Many) else shape.gap if isinstance(shape, Choice) else ""


def _is_listed(shape: Shape) -> bool:
    """Whether it is made of choices alone, or leaves no choice."""
    if isinstance(shape, Scalar):
        return shape.max_size == 0 or (shape.low is not None and shape.low == shape.high)
    if isinstance(shape, Many):
        return shape.max_size == 0
    if isinstance(shape, Record):
        return all(_is_listed(field.shape) for field in shape.fields)
    return isinstance(shape, Choice) or all(map(_is_listed, shape.members))


def _fixed_names(clauses: Sequence[Any]) -> set[str]:
    """The parameters and attributes that a clause gives one value, as `x is None` and `not self.items` do."""
    names, terms = set(), [clause.expression for clause in clauses]
    while terms:
        match terms.pop():
            case ast.BoolOp(ast.And(), values):
                terms += values
            case ast.Compare(ast.Call(ast.Name("len"), [subject]), [ast.Eq()], [ast.Constant(0)]):
                names.add(_last_name(subject))
            case ast.UnaryOp(ast.Not(), subject):
                names.add(_last_name(subject))
            case ast.Compare(left, [ast.Eq() | ast.Is()], [right]):
                names.update((_last_name(left), _last_name(right)))
    return names | {name.lstrip("_") for name in names}


def _last_name(node: ast.expr) -> str:
    return node.id if isinstance(node, ast.Name) else node.attr if isinstance(node, ast.Attribute) else ""


def _may_be_fixed_unseen(place: Place, shape: Record, records: dict[Record, str], clauses: Sequence[Any]) -> bool:
    """`self.is_empty()` fixes a field without naming it. The object was varied as far as the precondition allows."""
    words = {word.lstrip("_") for clause in clauses for word in re.findall(r"\w+", clause.source)}
    named = (part for field in shape.fields if field.name in words for part in shapes_in(field.shape))
    return place.name not in words and any(isinstance(p, Record) and records.get(p) == place.owner for p in named)
