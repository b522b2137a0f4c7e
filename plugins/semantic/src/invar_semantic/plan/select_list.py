"""A SELECT list: its stars, the names of its outputs, and the keys that point at them."""

import re

from sqlglot import exp

from invar_semantic.plan.expressions import Evaluator
from invar_semantic.plan.lineage import Rejected, Scope, Trace, Traced, Unfollowed
from invar_semantic.plan.model import Unknown


def aliases(trace: Trace, select: exp.Select) -> dict[str, exp.Expr]:
    """The expression behind each name that the list gives."""
    unnamed = [it for it in select.expressions if not it.output_name] if trace.speaks("postgres") else []
    implied = {implied_name(trace, it): it for it in unnamed}
    return implied | {it.alias.casefold(): it.this for it in select.expressions if isinstance(it, exp.Alias)}


def lists_all(select: exp.Select, scope: Scope) -> bool:
    """Not so with a star over a table that the catalog lists in part."""
    starred = {node.text("table").casefold() for node in select.expressions if _is_star(node)}
    return all(table.is_whole for table in scope.tables if "" in starred or table.alias in starred)


def outputs_of(node: exp.Expr, evaluate: Evaluator) -> list[tuple[str, Traced]]:
    star = node.this if isinstance(node, exp.Column) else node
    if not isinstance(star, exp.Star):
        return [(node.output_name or implied_name(evaluate.trace, node), evaluate(node))]
    if any(value for key, value in star.args.items() if key not in ("except_", "replace", "rename")):
        raise Unfollowed(f"{evaluate.trace.text(node)} is not understood")
    scope, alias = evaluate.scope, node.text("table").casefold()
    tables = [table for table in scope.tables if not alias or table.alias == alias]
    if not tables:
        raise Unfollowed(f"{evaluate.trace.text(node)} names no table of the query")
    merged = {} if alias else scope.merged
    left_out = {(it.text("table").casefold(), it.name.casefold()) for it in star.args.get("except_") or ()}
    replaced = {it.alias.casefold(): it.this for it in star.args.get("replace") or ()}
    renamed = {it.this.name.casefold(): it.alias for it in star.args.get("rename") or ()}
    found = [("", *output) for output in merged.items()]
    found += [(table.alias, *it) for table in tables for it in table.outputs if it[0].casefold() not in merged]
    outputs = []
    for owner, name, value in found:
        if left_out.isdisjoint([("", folded := name.casefold()), (owner, folded)]):
            shown = evaluate(replaced[folded]) if folded in replaced else evaluate.use(value)
            outputs.append((renamed.get(folded, name), shown))
    known = tuple(name for _, name, _ in found)
    named = {*(name for _, name in left_out), *replaced, *renamed}
    if all(table.is_whole for table in tables):
        absent = sorted(named.difference(map(str.casefold, known)))
        evaluate.trace.unknowns += [Unknown("column", name, known, is_absent=True) for name in absent]
    return outputs


def key_of(key: exp.Expr, select: exp.Select, evaluate: Evaluator) -> Traced:
    if key.is_star:
        values = [value.attribute for _, value in outputs_of(key, evaluate)]
        evaluate.trace.facts.add([both := evaluate.trace.facts.computed("row", values)], *values)
        return Traced(both)
    if isinstance(key, exp.Literal) and key.is_int:
        place = int(key.this)
        shown: list[exp.Expr | Traced] = []
        for node in select.expressions:
            if len(shown) < place:
                shown += [value for _, value in outputs_of(node, evaluate)] if _is_star(node) else [node]
        if not lists_all(select, evaluate.scope) and any(isinstance(it, Traced) for it in shown):
            raise Unfollowed(f"the position {place} is counted over a star, whose columns the catalog may lack")
        check_position(key, len(shown), is_whole=True)
        found = shown[place - 1]
        return found if isinstance(found, Traced) else evaluate(found)
    return evaluate(key)


def spelt_out(key: exp.Expr, select: exp.Select, scope: Scope) -> exp.Expr:
    """The expression that a key of GROUP BY stands for."""
    if isinstance(key, exp.Literal) and key.is_int and not select.is_star:
        return select.selects[int(key.this) - 1].unalias()
    name = key.name.casefold() if isinstance(key, exp.Column) and not key.table else ""
    return key if any(table.named(name) for table in scope.tables) else scope.aliases.get(name, key)


def check_position(key: exp.Expr, width: int, *, is_whole: bool) -> None:
    if isinstance(key, exp.Literal) and key.is_int and is_whole and not 0 < int(key.this) <= width:
        raise Rejected("misuse", f"the position {key.this} names no column of the SELECT")


def implied_name(trace: Trace, node: exp.Expr) -> str:
    """PostgreSQL names a function's output after the function, so `ORDER BY count` finds `COUNT(*)`."""
    text = trace.text(node)
    while isinstance(node, exp.Cast | exp.Paren | exp.Window | exp.Filter | exp.WithinGroup):
        node = node.this
    if trace.speaks("postgres", "redshift") and isinstance(node, exp.Func):
        return re.split(r"\W", trace.text(node), maxsplit=1)[0].lower() or text
    return text


def _is_star(node: exp.Expr) -> bool:
    return isinstance(node.this if isinstance(node, exp.Column) else node, exp.Star)
