"""Recursive CTEs: a first SELECT, and a step that reads the rows of the round before.

The step is followed once, over a stand-in for any such round: rows with the first SELECT's variables, of which nothing
else is known. The result is another such stand-in, with the keys that hold over all rounds:

- A step that makes one row of each row is a chain. A column that it computes from its own last value, as `day + 1`,
  never repeats along a chain, or the chain would not end.
- A step whose new value tells which row it came from walks down a tree, as `child.parent_id = tree.id` does.

Chains and trees that start at several rows may meet, so the columns that the step passes on unchanged are then part
of the key.
"""

from collections.abc import Iterator

from attrs import evolve
from sqlglot import exp

from invar_semantic.plan.lineage import Relation, Term, Trace, Traced

_RECURSE_UNASKED = ("sqlite", "tsql", "oracle", "snowflake")


def is_recursive(trace: Trace, cte: exp.CTE) -> bool:
    if not (cte.parent and cte.parent.args.get("recursive")) and not trace.speaks(*_RECURSE_UNASKED):
        return False
    return isinstance(cte.this.unnest(), exp.Union) and _reads(cte.this, cte.alias)


def arms(cte: exp.CTE) -> tuple[exp.Expr, list[exp.Expr]]:
    """The query that starts it, and its steps."""
    start, steps = cte.this.unnest(), []
    while isinstance(start, exp.Union) and _reads(start, cte.alias):
        steps.append(start.expression)
        start = start.this
    return start, steps


def stand_in(trace: Trace, rounds: list[Relation]) -> Relation:
    row = trace.facts.new()
    rows, outputs = frozenset([row]), []
    for place, (name, first) in enumerate(rounds[0].outputs):
        values = [relation.outputs[place][1] for relation in rounds]
        terms = [Term(term.columns, rows, rows, derived=term.derived) for value in values for term in value.terms]
        named = tuple(dict.fromkeys(term for term in terms if term.columns)) or (Term(rows=rows, atoms=rows),)
        outputs.append((name, Traced(trace.facts.function_of((row,)), named, number=first.number, unit=first.unit)))
    return Relation(row, outputs)


def united(trace: Trace, cte: exp.CTE, first: Relation, before: Relation, steps: list[Relation]) -> Relation:
    result = stand_in(trace, [first, *steps])
    attributes = [value.attribute for _, value in result.outputs]
    keys = list(_keys(trace, arms(cte)[0], first, before, steps[0])) if len(steps) == 1 else []
    if cte.this.unnest().args.get("distinct"):
        keys.append(list(range(len(attributes))))
    for key in keys:
        trace.facts.add([*trace.facts.ambient, *(attributes[place] for place in key)], result.row)
    for attribute in attributes:
        trace.facts.add([trace.assumptions.any_grain, attribute], result.row)
    return evolve(result, is_whole=first.is_whole)


def _keys(trace: Trace, start: exp.Expr, first: Relation, before: Relation, step: Relation) -> Iterator[list[int]]:
    closure = trace.facts.closure
    initial, old, new = ([value.attribute for _, value in it.outputs] for it in (first, before, step))
    kept = [place for place in range(len(old)) if new[place] == old[place]]
    is_one_start = first.row in closure()
    starts_differ = first.row in closure(initial[place] for place in kept)
    is_chain = step.row in closure([before.row])
    for place in set(range(len(old))).difference(kept):
        if is_chain and starts_differ and new[place] in closure([old[place]]) and new[place] not in closure():
            yield [place] if is_one_start else [place, *kept]
        elif (
            old[place] in closure([new[place]])
            and step.row in closure([new[place], before.row])
            and first.row in closure([initial[place]])
        ):
            if is_one_start or _starts_at_roots(start):
                yield [place]
            elif starts_differ:
                yield [place, *kept]


def _starts_at_roots(start: exp.Expr) -> bool:
    where = start.unnest().args.get("where")
    return where is not None and isinstance(where.this, exp.Is) and not where.this.args.get("negate")


def _reads(query: exp.Expr, name: str) -> bool:
    return any(not table.db and table.name.casefold() == name.casefold() for table in query.find_all(exp.Table))
