"""Mechanical corrections. Each gives the whole query anew, or None where a person or a model must choose."""

from collections import Counter
from collections.abc import Mapping, Sequence

from sqlglot import exp

from invar_semantic.plan.aggregation import is_plain_call
from invar_semantic.plan.corrections import as_sql, copy_with_twins
from invar_semantic.plan.lineage import Call, Relation
from invar_semantic.plan.lowering import dialect_named
from invar_semantic.plan.model import Aggregate, Division, Plan, Source
from invar_semantic.plan.repeats import joined
from invar_semantic.plan.views import IN_VIEW

_AFTER_WHERE = ("expressions", "group", "having", "qualify", "windows", "order", "distinct")
_NOT_ADDED = (exp.Div, exp.SafeDivide, exp.IntDiv, exp.Nullif)
# There `1.0` is a decimal with one place, and so is a quotient of it.
_KEEP_DECIMAL_PLACES = ("presto", "trino", "athena")


def with_exact_division(plan: Plan, divisions: Sequence[Division]) -> str | None:
    draft = _Draft(plan, divisions[0].node)
    for division in {id(division.node): draft.twin(division.node) for division in divisions}.values():
        if division is None or isinstance(division.this, exp.Distinct):
            return None
        division.set("this", draft.times(1, division.this))
    return draft.text()


def with_recomputed_indicators(plan: Plan, aggregates: Sequence[Aggregate]) -> str | None:
    draft = _Draft(plan, aggregates[0].node.whole)
    for aggregate in _once(aggregates):
        call: Call = aggregate.node
        indicator = aggregate.columns[0]
        variable, shown = indicator.variable, call.arguments[0].unnest()
        if not (call.is_plain_variable and variable.is_recomputable):
            return None
        parts = [
            draft.reach(call.tables, indicator.source, str(name), like=shown)
            for name in (variable.numerator, variable.denominator)
        ]
        if not (parts[0] and parts[1] and draft.divide_totals(call, parts[0], parts[1], variable.scale)):
            return None
    return draft.text()


def with_ratio_of_totals(plan: Plan, aggregates: Sequence[Aggregate]) -> str | None:
    draft = _Draft(plan, aggregates[0].node.whole)
    for aggregate in _once(aggregates):
        ratio, scale = _unscaled(aggregate.node.arguments[0])
        if aggregate.function != "AVG" or not isinstance(ratio, exp.Div | exp.SafeDivide):
            return None
        above, below = ratio.this, ratio.expression.unnest()
        if isinstance(below, exp.Nullif) and below.expression == exp.Literal.number(0):
            below = below.this
        # A side that is null on some rows leaves them out of the mean, but not out of the other side's sum.
        is_partial = any(term.guards for term in aggregate.node.terms)
        if is_partial or any(
            _unscaled(side)[0].find(*_NOT_ADDED) or not side.find(exp.Column) for side in (above, below)
        ):
            return None
        if not draft.divide_totals(aggregate.node, above.copy(), below.copy(), scale):
            return None
    return draft.text()


def _unscaled(node: exp.Expr) -> tuple[exp.Expr, float]:
    """An expression without the numbers that it is multiplied or divided by, and what they come to."""
    node = node.unnest()
    if isinstance(node, exp.Mul | exp.Div):
        sides = [(node.this, node.expression), *([(node.expression, node.this)] if isinstance(node, exp.Mul) else [])]
        for rest, factor in sides:
            if factor.is_number and (number := float(factor.to_py())):
                core, scale = _unscaled(rest)
                return core, scale * number if isinstance(node, exp.Mul) else scale / number
    return node, 1


def with_counts_of(plan: Plan, aggregates: Sequence[Aggregate], source: Source) -> str | None:
    """Makes each count one of the rows of `source`, by naming its key. A condition that it has is kept."""
    draft, grain = _Draft(plan, aggregates[0].node.whole), source.definition.grain
    kinds = {it.suspicion.kind for it in aggregates[0].operands if it.suspicion and it.suspicion.counted is source}
    is_many_side = bool(kinds)
    # Its key is null where an outer join finds nothing, so a count that may be right would change.
    if "count" in kinds and any(it.guards for it in joined(aggregates[0].node.tables) if it.source is source):
        return None
    are_counts = all(isinstance(aggregate.node.function, exp.Count) for aggregate in aggregates)
    if not is_many_side and not (are_counts and len(grain) == 1):
        return with_each_row_once(plan, aggregates, dict.fromkeys(aggregates, source))
    if not (are_counts and grain):
        return None
    for aggregate in _once(aggregates):
        call: Call = aggregate.node
        count, key = draft.twin(call.function), draft.reach(call.tables, source, grain[0], like=call.whole.root())
        if not (count and key) or (aggregate.is_window and not is_many_side):
            return None
        if not _is_never_null(aggregate):
            key = exp.case().when(exp.paren(call.arguments[0].copy()).is_(exp.null()).not_(), key)
        count.set("this", key if is_many_side else exp.Distinct(expressions=[key]))
    return draft.text()


def _is_never_null(count: Aggregate) -> bool:
    call: Call = count.node
    if not call.arguments or isinstance(call.arguments[0], exp.Literal):
        return True
    if not call.is_plain_variable or call.terms[0].guards:
        return False
    column = count.columns[0]
    return column.name in column.source.definition.grain or column.variable.nullable is False


def with_each_row_once(plan: Plan, aggregates: Sequence[Aggregate], counted: Mapping[Aggregate, Source]) -> str | None:
    """Number the copies that the join makes of each row, and aggregate only the first. No group is lost.

    The rows are those that give an aggregate its values, unless `counted` names its table.
    """
    draft = _Draft(plan, aggregates[0].node.whole)
    by_select: dict[int, list[Aggregate]] = {}
    for aggregate in _once(aggregates):
        by_select.setdefault(id(aggregate.node.whole.parent_select), []).append(aggregate)
    # Every key is passed outwards before any SELECT changes its shape.
    keys = {
        id(aggregate): _row_keys(draft, aggregate, counted.get(aggregate))
        for group in by_select.values()
        for aggregate in group
    }
    if not all(keys.values()):
        return None
    is_done = all(_keep_first_copies(draft, group, keys) for group in by_select.values())
    return draft.text() if is_done else None


class _Draft:
    """A copy of the query to edit, so that the plan stays as it is for the other rules."""

    def __init__(self, plan: Plan, node: exp.Expr) -> None:
        self.plan, self._dialect = plan, dialect_named(plan.dialect)
        self._root, self._twins = copy_with_twins(node.root())
        self._taken = {twin.name.casefold() for twin in self._twins.values() if isinstance(twin, exp.Identifier)}
        self._taken |= {name.casefold() for product in plan.products.values() for name in product.variables}
        self._counts = Counter[str]()

    def twin(self, node: exp.Expr | None) -> exp.Expr | None:
        return self._twins.get(id(node))

    def text(self) -> str | None:
        """None for a view's definition, which is not the query."""
        return None if IN_VIEW in self._root.meta else as_sql(self.plan, self._root)

    def fresh(self, stem: str) -> str:
        while True:
            self._counts[stem] += 1
            if (name := f"{stem}_{self._counts[stem]}").casefold() not in self._taken:
                self._taken.add(name.casefold())
                return name

    def times(self, factor: float, node: exp.Expr) -> exp.Expr:
        """A product that is no integer, so that dividing it keeps the remainder."""
        text = str(float(factor))
        if type(self._dialect).__name__.lower() in _KEEP_DECIMAL_PLACES and "e" not in text:
            text += "e0"
        needs_brackets = isinstance(node, exp.Binary) and not isinstance(node, exp.Mul | exp.Div)
        return exp.Mul(this=exp.Literal.number(text), expression=exp.Paren(this=node) if needs_brackets else node)

    def reach(self, tables: Sequence[Relation], source: Source, name: str, *, like: exp.Expr) -> exp.Expr | None:
        """A variable as a SELECT over `tables` writes it. Subqueries on the way are made to pass it on."""
        is_quoted = any(identifier.quoted for identifier in like.find_all(exp.Identifier)) or None
        for table in tables:
            qualifier = table.name.copy() if table.name else None
            if table.source is source:
                return exp.Column(this=exp.to_identifier(name, is_quoted), table=qualifier)
            select = self.twin(table.select)
            if select and (inner := self.reach(table.inner, source, name, like=like)):
                alias = exp.to_identifier(self.fresh(name))
                select.append("expressions", exp.Alias(this=inner, alias=alias))
                return exp.Column(this=alias.copy(), table=qualifier)
        return None

    def divide_totals(self, call: Call, above: exp.Expr, below: exp.Expr, scale: float) -> bool:
        whole = self.twin(call.whole)
        if whole is None or isinstance(whole, exp.WithinGroup):
            return False

        def total(part: exp.Expr) -> exp.Expr:
            if call.whole is call.function:
                return exp.Sum(this=part)
            wrapped = inner = call.whole.copy()
            while not isinstance(inner.this, type(call.function)):
                inner = inner.this
            inner.set("this", exp.Sum(this=part))
            return wrapped

        ratio: exp.Expr = exp.Div(
            this=self.times(scale, total(above)),
            expression=exp.Nullif(this=total(below), expression=exp.Literal.number(0)),
            typed=self._dialect.TYPED_DIVISION,
            safe=self._dialect.SAFE_DIVISION,
        )
        whole.replace(exp.Paren(this=ratio) if isinstance(whole.parent, exp.Binary | exp.Neg) else ratio)
        return True


def _once(aggregates: Sequence[Aggregate]) -> list[Aggregate]:
    """A CTE that is read twice is written once."""
    return list({id(aggregate.node.whole): aggregate for aggregate in aggregates}.values())


def _row_keys(draft: _Draft, aggregate: Aggregate, counted: Source | None) -> list[exp.Expr]:
    call: Call = aggregate.node
    terms = [term for term in call.terms if not term.is_zero]
    if call.whole is not call.function or len(terms) != 1 or len(call.arguments) > 1:
        return []
    # The mean of a condition would need a rule for the rows whose copies differ.
    if aggregate.function not in ("SUM", "COUNT") and not terms[0].rows:
        return []
    # The one row of a group counts as 1, which nobody asks for.
    if aggregate.function == "COUNT" and not counted and aggregate.operands[0].is_single_row:
        return []
    sources = [counted] if counted else list(dict.fromkeys(column.source for column in terms[0].columns))
    if terms[0].is_aggregated or terms[0].total_of or not all(source.definition.grain for source in sources):
        return []
    keys = [
        draft.reach(call.tables, source, name, like=call.whole)
        for source in sources
        for name in source.definition.grain
    ]
    return [key for key in keys if key] if all(keys) else []


def _emptiness(value: exp.Expr, function: str) -> exp.Expr:
    """A condition on the other table can empty some copies of a row, so those must come last."""
    tests: list[tuple[exp.Expr, int]] = [(exp.Is(this=exp.paren(value), expression=exp.null()), 2)]
    if function != "COUNT":
        tests.append((exp.EQ(this=exp.paren(value), expression=exp.Literal.number(0)), 1))
    arms = [exp.If(this=test, true=exp.Literal.number(rank)) for test, rank in tests]
    return exp.Case(ifs=arms, default=exp.Literal.number(0))


def _shown_beside(keys: Sequence[exp.Expr], clauses: Sequence[exp.Expr]) -> list[exp.Column]:
    """The columns outside the aggregates and the keys. An engine lets a table's key settle them, but no subquery's."""
    in_functions = {it.name.casefold() for key in keys if key.key != "column" for it in key.find_all(exp.Column)}
    nodes = (node for clause in clauses if clause.key != "group" for node in clause.walk(prune=_may_aggregate))
    columns = (node for node in nodes if isinstance(node, exp.Column))
    return list(dict.fromkeys(it for it in columns if it not in keys and it.name.casefold() not in in_functions))


def _may_aggregate(node: exp.Expr) -> bool:
    return is_plain_call(node) or isinstance(node, exp.Anonymous)


def _keep_first_copies(draft: _Draft, aggregates: list[Aggregate], keys: dict[int, list[exp.Expr]]) -> bool:
    """Undo a join's fan-out by aggregating only the first copy of each row. False where the SELECT does not allow it.

    FROM, JOIN and WHERE move into a subquery, which numbers the copies with ROW_NUMBER, partitioned by the group and
    the row's `keys`. The subquery passes on each column that the remaining clauses read, under a fresh name. Then
    `SUM(x)` becomes `SUM(CASE WHEN copy = 1 THEN x END)`. No row is dropped, so the other aggregates keep their values.
    """
    select = draft.twin(aggregates[0].node.whole.parent_select)
    if not isinstance(select, exp.Select) or select.is_star:
        return False
    clauses = [expression for expression in select.iter_expressions() if expression.arg_key in _AFTER_WHERE]
    group = select.args.get("group")
    if any(clause.find(exp.Query, exp.Rollup, exp.Cube, exp.GroupingSets) for clause in clauses):
        return False
    if group and group.args.get("all"):
        return False
    stored = {name.casefold() for table in aggregates[0].node.tables for name, _ in table.outputs}
    aliases = {
        expression.alias.casefold(): expression.this
        for expression in select.expressions
        if isinstance(expression, exp.Alias)
    }

    def is_alias(node: exp.Expr) -> bool:
        name = node.name.casefold()
        is_bare, is_sort_key = isinstance(node, exp.Column) and not node.table, isinstance(node.parent, exp.Ordered)
        # PostgreSQL calls `SUM(x)` sum, with no alias.
        return is_bare and (
            name not in stored or is_sort_key if name in aliases else is_sort_key and name not in stored
        )

    partition = [
        select.expressions[int(key.this) - 1].unalias()
        if key.is_int
        else aliases[key.name.casefold()]
        if is_alias(key)
        else key
        for key in (group.expressions if group else ())
    ]
    # SQLite needs no more keys, and a column that the keys do not settle would split the groups.
    if group and draft.plan.engine != "sqlite" and not draft.plan.bare_columns:
        for column in _shown_beside(partition, clauses):
            if not is_alias(column):
                group.append("expressions", column.copy())
    copies: dict[exp.Expr, str] = {}
    replacements = []
    for aggregate in aggregates:
        argument, row = draft.twin(next(iter(aggregate.node.arguments), None)), keys[id(aggregate)]
        is_alike = not argument or (aggregate.node.is_plain_variable and not aggregate.node.terms[0].guards)
        first = row[0].copy() if is_alike or not argument else _emptiness(argument, aggregate.function)
        window = exp.Window(
            this=exp.RowNumber(),
            partition_by=[key.copy() for key in (*partition, *row)],
            order=exp.Order(expressions=[first]),
        )
        if window not in copies:
            copies[window] = draft.fresh("copy")
        replacements.append((draft.twin(aggregate.node.function), copies[window]))

    passed: list[exp.Expr] = [exp.alias_(window, name, copy=False) for window, name in copies.items()]
    names: dict[exp.Expr, str] = {}
    for column in [column for clause in clauses for column in clause.find_all(exp.Column) if not is_alias(column)]:
        if column not in names:
            names[column] = draft.fresh(column.name)
            passed.append(exp.alias_(column, names[column]))
        renamed: exp.Expr = exp.column(names[column])
        column.replace(exp.alias_(renamed, column.this.copy()) if column.parent is select else renamed)
    for function, copy in replacements:
        assert function
        argument = function.expressions[0] if isinstance(function, exp.Anonymous) else function.this
        value = argument.expressions[0] if isinstance(argument, exp.Distinct) else argument
        value = exp.Literal.number(1) if value.is_star else value
        is_first = exp.EQ(this=exp.column(copy), expression=exp.Literal.number(1))
        argument.replace(exp.Case(ifs=[exp.If(this=is_first, true=value.copy())]))
    inner = exp.Select(expressions=passed)
    for key in ("from_", "joins", "where"):
        inner.set(key, select.args.pop(key, None))
    select.set("from_", exp.From(this=inner.subquery(draft.fresh("joined"), copy=False)))
    return True
