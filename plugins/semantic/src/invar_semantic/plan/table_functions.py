"""Functions that make rows: series, and the elements of an array, of JSON or of a split text.

An element stands for a place in its list. A row of the function is an element with the rows that its arguments came
from, so a join to it repeats those rows, as a join to a child table does.
"""

import re
from typing import TYPE_CHECKING

from attrs import evolve
from sqlglot import exp

from invar_semantic.catalog.model import Role
from invar_semantic.plan.lineage import Relation, Term, Trace, Traced, Unfollowed

if TYPE_CHECKING:
    from invar_semantic.plan.expressions import Evaluator

SERIES = (exp.GenerateSeries, exp.GenerateDateArray, exp.GenerateTimestampArray)
_JSON_ROW = ("key", "value", "type", "atom", "id", "parent", "fullkey", "path")
# The names of each function's columns. One with none has a single column, which is named after it or its alias.
_COLUMNS = {
    r"jsonb?_array_elements(_text)?|string_split|openjson": ("value",),
    r"jsonb?_each(_text)?": ("key", "value"),
    r"split_to_table|strtok_split_to_table": ("seq", "index", "value"),
    r"\w+_to_table|jsonb?_(object_keys|path_query|to_recordset)|regexp_matches|generate_subscripts|arrayjoin": (),
}
_KEEP_STEPS_APART = (exp.Cast, exp.Date, exp.Add, exp.Sub, exp.Mul, exp.Interval, exp.DateAdd, exp.DateSub)
_WITHIN_A_DAY = re.compile(r"hour|min|sec|[.:]", re.IGNORECASE)
_IDENTIFY_AN_ELEMENT = {"key", "value", "index", "id", "fullkey", "pos"}


def makes_rows(node: exp.Expr, engine: str) -> bool:
    """Whether it does so in a SELECT list."""
    if isinstance(node, exp.Anonymous):
        return _known_columns(node, engine) is not None
    return isinstance(node, exp.Explode | exp.Unnest | exp.ExplodingGenerateSeries | exp.Inline)


def in_select(evaluate: "Evaluator", node: exp.Expr) -> Traced:
    """The value of such a call in a SELECT list, whose rows it multiplies."""
    scope = evaluate.scope
    if id(node) not in scope.expansions:
        element, parents = _element(evaluate, node)
        scope.expansions[id(node)] = (element, _value(evaluate, element, parents, "value", is_key=True))
        _learn_series(evaluate.trace, node, scope.expansions[id(node)][1])
    return scope.expansions[id(node)][1]


def in_from(evaluate: "Evaluator", node: exp.Expr) -> Relation:
    trace, facts = evaluate.trace, evaluate.trace.facts
    call = node if isinstance(node, exp.Unnest) else node.this
    own = _known_columns(call, trace.engine)
    if own is None:
        raise Unfollowed(f"{trace.text(node)} is no table of the catalog and no subquery")
    element, parents = _element(evaluate, call)
    names, ordinal = _names(node, call, own, trace.engine)
    # Several columns that are named in the query are a record's fields, none of which need be a key.
    is_record = not own and len(names) > 1
    outputs = [
        (name, _value(evaluate, element, parents, name, is_key=not is_record and _is_key(place, own, len(names))))
        for place, name in enumerate(names)
    ]
    if ordinal:
        outputs.append((ordinal, evolve(_value(evaluate, element, parents, "#", is_key=True), number="bigint")))
    row = facts.new()
    facts.equate([row], [element, *parents])
    has_fields = isinstance(call, exp.Unnest | exp.Inline) and not trace.speaks("postgres", "sqlite")
    is_series = _learn_series(trace, call, outputs[0][1])
    label = node.alias or trace.text(call).partition("(")[0]
    return Relation(row, outputs, label, element=outputs[0][1] if has_fields and not is_series else None)


def learn_step(trace: Trace, node: exp.Expr, attribute: int, values: list[Traced]) -> None:
    """A function of a series' value. A shift or a cast keeps the values apart, and another function may."""
    stepped = [value.attribute for value in values if value.attribute in trace.steps]
    if stepped and sum(not value.is_constant for value in values) == 1:
        is_exact = trace.steps[stepped[0]] and isinstance(node, _KEEP_STEPS_APART)
        trace.facts.add([attribute] if is_exact else [attribute, trace.assumptions.likely], stepped[0])
        trace.steps[attribute] = is_exact


def _learn_series(trace: Trace, call: exp.Expr, value: Traced) -> bool:
    if series := call.find(*SERIES):
        trace.steps[value.attribute] = not _WITHIN_A_DAY.search(trace.text(series.args.get("step") or exp.null()))
    return series is not None


def _known_columns(call: exp.Expr, engine: str) -> tuple[str, ...] | None:
    if isinstance(call, exp.Anonymous):
        name = call.name.lower()
        if name in ("json_each", "json_tree") and engine != "postgres":
            return _JSON_ROW
        if name == "generate_series":
            return ("value",)
        return next((columns for pattern, columns in _COLUMNS.items() if re.fullmatch(pattern, name)), None)
    if isinstance(call, exp.Explode) and engine == "snowflake":
        return ("seq", "key", "path", "index", "value", "this")
    if isinstance(call, exp.Posexplode):
        return ("pos", "col")
    if isinstance(call, exp.GenerateSeries) and engine in ("sqlite", "tsql"):
        return ("value",)
    return () if isinstance(call, (exp.Unnest, exp.Explode, exp.Inline, exp.Generator, *SERIES)) else None


def _names(node: exp.Expr, call: exp.Expr, own: tuple[str, ...], engine: str) -> tuple[list[str], str]:
    """The names of the columns, and that of the one which numbers the rows."""
    given = list(node.alias_column_names)
    offset = call.args.get("offset") if isinstance(call, exp.Unnest) else None
    is_numbered = bool(offset or node.args.get("ordinality"))
    ordinal = offset.name if isinstance(offset, exp.Identifier) else "offset" if engine == "bigquery" else "ordinality"
    if node.args.get("ordinality") and len(given) > max(len(own), 1):
        ordinal = given.pop()
    if isinstance(call, exp.GenerateSeries):
        function = "range" if call.args.get("is_end_exclusive") else "generate_series"
    else:
        function = call.name if isinstance(call, exp.Anonymous) else "unnest" if isinstance(call, exp.Unnest) else "col"
    default = own or (node.alias if node.alias and engine == "postgres" else function,)
    return [*given, *default[len(given) :]], ordinal if is_numbered else ""


def _is_key(place: int, own: tuple[str, ...], width: int) -> bool:
    """A list is taken to hold each value once. The values of an object may well repeat."""
    name = own[place] if place < len(own) else "value"
    return name in _IDENTIFY_AN_ELEMENT and not (own == ("key", "value") and name == "value" and width > 1)


def _element(evaluate: "Evaluator", call: exp.Expr) -> tuple[int, frozenset[int]]:
    trace = evaluate.trace
    arguments = [it for it in call.iter_expressions() if not isinstance(it, exp.TableAlias | exp.Identifier)]
    values = [evaluate(argument) for argument in arguments]
    figures = [column for value in values for column in value.columns if column.variable.role != Role.DIMENSION]
    if figures and not isinstance(call, SERIES) and not all(value.attribute in trace.series for value in values):
        trace.doubts.append(f"{trace.text(call)} makes rows of {figures[0]}, whose meaning is lost on the way")
    return trace.facts.new(), frozenset(row for value in values for term in value.terms for row in term.rows)


def _value(evaluate: "Evaluator", element: int, parents: frozenset[int], name: str, *, is_key: bool) -> Traced:
    trace, rows = evaluate.trace, parents | {element}
    attribute = trace.facts.computed(name, sorted(rows))
    if is_key:
        trace.facts.add([attribute, *parents], element)
        trace.elements.add(attribute)
    return Traced(attribute, (Term(rows=rows, atoms=rows),))
