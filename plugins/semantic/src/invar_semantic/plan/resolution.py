"""What a column's name means, as each engine resolves it."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING

from attrs import evolve
from sqlglot import exp

from invar_core import nearest
from invar_semantic.plan import aggregation, arithmetic, quoted_text
from invar_semantic.plan.lineage import Rejected, Relation, Scope, Term, Trace, Traced, Unfollowed, outwards
from invar_semantic.plan.model import Unknown

if TYPE_CHECKING:
    from invar_semantic.plan.expressions import Evaluator

_MAX_UNKNOWNS = 20
# The names that a subquery's columns get where it gives none, or gives one twice.
_MADE_UP_BY_ENGINES = re.compile(r"(_?col(umn)?|_c|f|.+[_:])\d+_?|.*[()+*/?|].*|case")
# The clauses that cannot use the name of an output. A whole key of ORDER BY always can.
_BLIND_TO_OUTPUTS = {
    "postgres": ("select", "join", "where", "having", "order"),
    "tsql": ("select", "join", "where", "group", "having", "order"),
    "mysql": ("join", "where"),
    "bigquery": ("select", "join", "where"),
}
# There `a.b` is always a column of a table, and never a field of a column.
_WITHOUT_FIELDS = ("sqlite", "postgres", "mysql")
_NAME_WHOLE_ROWS = ("postgres", "duckdb", "bigquery")
_ROW_IDS = {
    "sqlite": {"rowid", "oid", "_rowid_"},
    "postgres": {"ctid"},
    "mysql": {"_rowid"},
    **{name: {"rowid"} for name in ("duckdb", "dialect")},
    "oracle": {"rowid", "rownum"},
}
_SYSTEM_COLUMNS = {
    "postgres": {"xmin", "xmax", "cmin", "cmax", "tableoid"},
    "bigquery": {"_partitiontime", "_partitiondate", "_table_suffix", "_file_name"},
    "clickhouse": {"_part", "_partition_id", "_table"},
    "oracle": {"ora_rowscn"},
    **{name: {"_metadata"} for name in ("spark", "databricks")},
}
_KEYWORDS = {"current_user", "current_role", "current_schema", "current_catalog", "sysdate", "systimestamp"}
_KEYWORDS |= {"utc_date", "utc_time", "utc_timestamp", "localtime", "localtimestamp"}
_DATE_PARTS = {"year", "isoyear", "quarter", "month", "week", "isoweek", "day", "hour", "minute", "second", "epoch"}
_DATE_PARTS |= {"millisecond", "microsecond", "dayofweek", "dayofyear", "weekday", "dow", "doy", "yy", "mm", "dd"}


def resolve(evaluate: "Evaluator", node: exp.Column) -> Traced:
    trace, scope = evaluate.trace, evaluate.scope
    parts = [part.name.casefold() for part in node.parts]
    if len(parts) == 1 and (value := _output_first(evaluate, node, parts[0])):
        return value
    for table, name, fields in _readings(trace, parts):
        if value := _search(evaluate, node, table, name):
            return field_of(trace, value, fields) if fields else value
    if value := _built_in(evaluate, node, parts):
        return value
    known = tuple(output for relation in scope.tables for output, _ in relation.outputs)
    # The catalog may have left out a column, so a name that is spelt like one is not taken for text.
    may_be_unlisted = "_" in node.name and node.name.isidentifier() and not all(it.is_whole for it in scope.tables)
    if trace.speaks("sqlite") and not may_be_unlisted and quoted_text.is_text(node, known, partial(_is_column, scope)):
        trace.quoted_text.append(node)
        return evaluate(exp.Literal.string(node.name))
    tables = [table for around in outwards(scope) for table in around.tables]
    named = [table for table in tables if node.table and table.alias == node.table.casefold()][:1]
    is_whole = all(table.is_whole for table in named or tables)
    element = next((table.element for table in tables if table.element), None)
    if element and is_whole and not named and not nearest(parts[0], known):
        return field_of(trace, element, parts)
    trace.unknowns.append(_unknown(evaluate, node, named, known, is_whole=is_whole and not element))
    if len(trace.unknowns) >= _MAX_UNKNOWNS:
        raise Unfollowed("further columns may be unknown too")
    return Traced(trace.facts.new())


def field_of(trace: Trace, value: Traced, fields: Sequence[str]) -> Traced:
    attribute = trace.facts.computed(("field", *fields), [value.attribute])
    if list(fields) == ["key"] and value.attribute in trace.elements:
        # A list of keys and values has each key once.
        trace.facts.add([attribute], value.attribute)
    return Traced(attribute, value.terms, guards=value.guards)


def whole_row(evaluate: "Evaluator", table: Relation) -> Traced:
    """A table's row as one value, as in `to_json(orders)` and `COUNT(orders.*)`."""
    for _, value in table.outputs:
        evaluate.use(value)
    rows = frozenset([table.row])
    attribute = evaluate.trace.facts.computed("row", [value.attribute for _, value in table.outputs])
    return Traced(attribute, (Term(rows=rows, atoms=rows, guards=table.guards),), guards=table.guards)


def _is_column(scope: Scope, node: exp.Column) -> bool:
    return bool(node.table) or any(table.named(node.name.casefold()) for table in scope.tables)


def _readings(trace: Trace, parts: list[str]) -> Iterator[tuple[str, str, list[str]]]:
    """Each way to take a dotted name as a table, a column and its fields."""
    yield parts[-2] if len(parts) > 1 else "", parts[-1], []
    if not trace.speaks(*_WITHOUT_FIELDS):
        for place in reversed(range(len(parts) - 1)):
            yield parts[place - 1] if place else "", parts[place], parts[place + 1 :]


def _is_whole_key(node: exp.Expr, clause: type[exp.Expr]) -> bool:
    while isinstance(node.parent, exp.Paren | exp.Ordered | exp.Tuple | exp.Rollup | exp.Cube | exp.GroupingSets):
        node = node.parent
    return isinstance(node.parent, clause) and isinstance(node.parent.parent, exp.Select)


def _output_first(evaluate: "Evaluator", node: exp.Column, name: str) -> Traced | None:
    """The output that has the name, where the engine prefers it to a table's column."""
    trace, scope = evaluate.trace, evaluate.scope
    if scope.clause == "order" and (_is_whole_key(node, exp.Order) or _is_whole_key(node, exp.Distinct)):
        # SQLite knows an output only by a name that AS or a star gave it.
        if trace.speaks("sqlite") and name not in scope.aliases and not (node.parent_select or node).is_star:
            return None
        found = [value for output, value in scope.outputs if output.casefold() == name]
        if trace.speaks("postgres") and len({value.attribute for value in found}) > 1 and not node.this.quoted:
            raise Rejected("ambiguous", f"several outputs are named {node.name}, so ORDER BY cannot use that name")
        return evaluate.use(found[0]) if found else None
    if name not in scope.aliases or trace.speaks("sqlite", "postgres", "tsql") or aggregation.is_inside_call(node):
        return None
    if scope.clause == "group" and trace.speaks("bigquery", "clickhouse") and _is_whole_key(node, exp.Group):
        return _alias(evaluate, name)
    is_total = scope.clause in ("having", "order") and aggregation.groups_rows(scope.aliases[name])
    return _alias(evaluate, name) if is_total else None


def _search(evaluate: "Evaluator", node: exp.Column, table: str, name: str) -> Traced | None:
    """Each SELECT from the innermost outwards: its tables' columns first, and then its outputs."""
    trace = evaluate.trace
    for scope in outwards(evaluate.scope):
        tables = [relation for relation in scope.tables if not table or relation.alias == table]
        owners = [relation for relation in tables if relation.named(name)]
        if not table and name in scope.merged:
            value = scope.merged[name]
        elif len(owners) > 1:
            return _ambiguous(evaluate, node, scope, owners, name)
        elif owners:
            value = _only(trace, node, owners[0], name)
        elif not table and name in scope.aliases and _sees_outputs(trace, node, scope):
            value = _alias(type(evaluate)(trace, scope), name)
        elif table and tables and not trace.speaks("sqlite", "mysql"):
            return None
        else:
            continue
        if scope is not evaluate.scope:
            trace.facts.ambient.add(value.attribute)
        return evaluate.use(value) if owners else value
    return None


def _only(trace: Trace, node: exp.Column, table: Relation, name: str) -> Traced:
    found = table.named(name)
    if len(found) == 1:
        return found[0]
    spelt = [value for output, value in table.outputs if output == node.name]
    if len(spelt) == 1 and trace.speaks("postgres", "snowflake", "clickhouse"):
        return spelt[0]
    if trace.speaks("sqlite", "duckdb"):
        return found[0]
    raise Rejected("ambiguous", f"{table.label} has several columns named {node.name}: give each a name of its own")


def _sees_outputs(trace: Trace, node: exp.Column, scope: Scope) -> bool:
    if scope.clause == "select" and trace.speaks("sqlite"):
        return False
    return scope.clause not in _BLIND_TO_OUTPUTS.get(trace.engine, ()) or _is_whole_key(node, exp.Order)


def _alias(evaluate: "Evaluator", name: str) -> Traced:
    # While it is followed, its name cannot mean itself.
    aliases = evaluate.scope.aliases
    node = aliases.pop(name)
    value = evaluate(node)
    aliases[name] = node
    return value


def _ambiguous(evaluate: "Evaluator", node: exp.Column, scope: Scope, owners: list[Relation], name: str) -> Traced:
    """Most engines let the SELECT list say which table is meant."""
    trace, select = evaluate.trace, node.parent_select
    is_late = scope is evaluate.scope and scope.clause in ("group", "having", "order")
    if not node.table and is_late and not trace.speaks("sqlite", "postgres", "tsql"):
        if name in scope.aliases:
            return _alias(evaluate, name)
        if select and not trace.speaks("duckdb"):
            shown = [it for it in select.expressions if isinstance(it, exp.Column) and it.name.casefold() == name]
            if len(shown) == 1 and shown[0].table:
                return evaluate(shown[0])
    if trace.speaks("clickhouse") and len(owners) == 2:
        return evaluate.use(owners[0].named(name)[0])
    if node.table or len({owner.alias for owner in owners}) == 1:
        raise Rejected("ambiguous", f"several tables have the name {owners[0].alias}: give each an alias")
    choices = " or ".join(f"{owner.name.name if owner.name else owner.label}.{node.name}" for owner in owners)
    raise Rejected("ambiguous", f"the column {node.name} is in several tables: write {choices}")


def _built_in(evaluate: "Evaluator", node: exp.Column, parts: list[str]) -> Traced | None:
    """A name that the engine itself gives a meaning."""
    trace, name, facts = evaluate.trace, parts[-1], evaluate.trace.facts
    tables = [table for scope in outwards(evaluate.scope) for table in scope.tables]
    stored = [table for table in tables if table.source and (not node.table or table.alias == parts[-2])]
    is_row_id = name in _ROW_IDS.get(trace.engine, ())
    if stored and (is_row_id or name in _SYSTEM_COLUMNS.get(trace.engine, ())):
        rows, guards = frozenset([stored[0].row]), stored[0].guards
        attribute = facts.computed(name, rows)
        if is_row_id:
            facts.add([attribute], stored[0].row)
        return Traced(attribute, (Term(rows=rows, atoms=rows, guards=guards),), guards=guards)
    if node.table:
        return None
    if trace.speaks(*_NAME_WHOLE_ROWS) and (table := next((it for it in tables if it.alias == name), None)):
        outer = node.parent.parent if isinstance(node.parent, exp.Paren) else node.parent
        if isinstance(outer, exp.Dot | exp.Bracket):
            raise Unfollowed(f"{trace.text(outer)} does not name its column: write the name")
        if not isinstance(outer, exp.Sum | exp.Avg):
            return whole_row(evaluate, table)
    if (loop := node.find_ancestor(exp.Comprehension)) and loop.text("expression").casefold() == name:
        return arithmetic.blend(facts.new(), [evaluate(loop.args["iterator"])])
    call = node.parent if isinstance(node.parent, exp.Func) else None
    is_setting = call and not isinstance(call, exp.AggFunc | exp.Connector) and len(list(call.iter_expressions())) > 1
    is_date_part = name in _DATE_PARTS and bool(is_setting)
    is_keyword = name in _KEYWORDS or (name == "user" and trace.speaks("postgres", "duckdb", "oracle", "tsql"))
    if trace.speaks("sqlite"):
        is_constant = name.startswith("$")
    else:
        is_constant = is_keyword or (is_date_part and not trace.speaks("postgres", "duckdb"))
    return Traced(facts.computed(name, ())) if is_constant and not node.this.args.get("quoted") else None


def _may_be_the_engines(trace: Trace, node: exp.Column, scope: Scope) -> bool:
    """Whether the engine may have a column of that name which the gate does not know of."""
    name = node.name.casefold()
    # A full-text table has hidden columns, and ClickHouse's WITH may name a value.
    if (trace.speaks("sqlite") and node.root().find(exp.Match)) or (trace.speaks("clickhouse") and name in scope.ctes):
        return True
    if all(table.source for table in scope.tables):
        return False
    is_function = trace.speaks("postgres", "redshift") and name.upper() in trace.dialect.parser_class.FUNCTIONS
    return is_function or bool(_MADE_UP_BY_ENGINES.fullmatch(name))


def _unknown(
    evaluate: "Evaluator", node: exp.Column, named: list[Relation], known: tuple[str, ...], *, is_whole: bool
) -> Unknown:
    trace, scope, name = evaluate.trace, evaluate.scope, node.name.casefold()
    unknown = Unknown("column", ".".join(part.name for part in node.parts), known, is_absent=is_whole)
    if _may_be_the_engines(trace, node, scope):
        return evolve(unknown, is_absent=False)
    if node.table and not named:
        is_absent = is_whole or trace.speaks(*_WITHOUT_FIELDS)
        hint = nearest(node.table, [table.alias for table in scope.tables])
        return evolve(unknown, is_absent=is_absent, hint=f"No table in sight is named {node.table}. {hint}".strip())
    if owner := next((table for table in scope.tables if table.named(name) and table.name), None):
        return evolve(unknown, hint=f"Did you mean '{owner.name and owner.name.name}.{node.name}'?")
    if not node.table and name in scope.aliases and node.find_ancestor(exp.Alias) is not scope.aliases[name].parent:
        return evolve(unknown, hint="This dialect cannot use an output's name there: repeat its expression.")
    # With no dialect named, double quotes may hold text.
    if trace.speaks("dialect") and node.this.args.get("quoted"):
        return evolve(unknown, is_absent=False)
    return evolve(unknown, known=tuple(output for output, _ in named[0].outputs) if named else (*known, *scope.aliases))
