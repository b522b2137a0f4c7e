"""Mechanical corrections. Each gives the whole query anew, or None where a person or a model must choose."""

from collections.abc import Sequence

from sqlglot import exp

from invar_semantic.catalog.model import Role
from invar_semantic.plan.lineage import Call, Relation
from invar_semantic.plan.lowering import dialect_named
from invar_semantic.plan.model import Aggregate, Plan, Source

_AFTER_WHERE = ("expressions", "group", "having", "qualify", "windows", "order", "distinct")


def with_exact_division(plan: Plan) -> str | None:
    draft = _Draft(plan, plan.integer_divisions[0].node)
    for division in {id(each.node): draft.twin(each.node) for each in plan.integer_divisions}.values():
        if division is None:
            return None
        division.set("this", _times("1.0", division.this))
    return draft.text()


def with_recomputed_indicators(plan: Plan, aggregates: Sequence[Aggregate]) -> str | None:
    draft = _Draft(plan, aggregates[0].node.whole)
    for aggregate in _once(aggregates):
        call: Call = aggregate.node
        indicator = aggregate.columns[0]
        variable, shown = indicator.variable, call.arguments[0].unnest()
        if not (call.is_plain_variable and variable.role == Role.INDICATOR and variable.numerator):
            return None
        parts = [
            draft.reach(call.tables, indicator.source, name, like=shown)
            for name in (variable.numerator, variable.denominator or "")
        ]
        if not (parts[0] and parts[1] and draft.divide_totals(call, parts[0], parts[1], str(float(variable.scale)))):
            return None
    return draft.text()


def with_ratio_of_totals(plan: Plan, aggregates: Sequence[Aggregate]) -> str | None:
    draft = _Draft(plan, aggregates[0].node.whole)
    for aggregate in _once(aggregates):
        ratio, scale = aggregate.node.arguments[0].unnest(), "1.0"
        if isinstance(ratio, exp.Mul):
            for factor, rest in ((ratio.this, ratio.expression), (ratio.expression, ratio.this)):
                if factor.is_number:
                    ratio, scale = rest.unnest(), str(float(factor.to_py()))
        if aggregate.function != "AVG" or not isinstance(ratio, exp.Div):
            return None
        below = ratio.expression.this if isinstance(ratio.expression, exp.Nullif) else ratio.expression
        if not draft.divide_totals(aggregate.node, ratio.this.copy(), below.copy(), scale):
            return None
    return draft.text()


def with_each_row_once(plan: Plan, aggregates: Sequence[Aggregate]) -> str | None:
    """Number the copies that the join makes of each row, and aggregate only the first. No group is lost."""
    draft = _Draft(plan, aggregates[0].node.whole)
    by_select: dict[int, list[Aggregate]] = {}
    for aggregate in _once(aggregates):
        by_select.setdefault(id(aggregate.node.whole.parent_select), []).append(aggregate)
    # Every key is passed outwards before any SELECT changes its shape.
    keys = {id(each): _row_keys(draft, each) for group in by_select.values() for each in group}
    if not all(keys.values()):
        return None
    is_done = all(_keep_first_copies(draft, group, keys) for group in by_select.values())
    return draft.text() if is_done else None


class _Draft:
    """A copy of the query to edit, so that the plan stays as it is for the other rules."""

    def __init__(self, plan: Plan, node: exp.Expr) -> None:
        self._dialect = dialect_named(plan.dialect)
        self._root = node.root().copy()
        self._twins = {id(a): b for a, b in zip(node.root().walk(), self._root.walk(), strict=True)}
        self._taken = {each.name.casefold() for each in self._root.find_all(exp.Identifier)}
        self._taken |= {name.casefold() for product in plan.products.values() for name in product.variables}

    def twin(self, node: exp.Expr | None) -> exp.Expr | None:
        return self._twins.get(id(node))

    def text(self) -> str:
        return self._root.sql(self._dialect, copy=False)

    def fresh(self, stem: str) -> str:
        number = 1
        while f"{stem}_{number}".casefold() in self._taken:
            number += 1
        self._taken.add(f"{stem}_{number}".casefold())
        return f"{stem}_{number}"

    def reach(self, tables: Sequence[Relation], source: Source, name: str, *, like: exp.Expr) -> exp.Expr | None:
        """A variable as a SELECT over `tables` writes it. Subqueries on the way are made to pass it on."""
        is_quoted = any(each.quoted for each in like.find_all(exp.Identifier)) or None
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

    def divide_totals(self, call: Call, above: exp.Expr, below: exp.Expr, scale: str) -> bool:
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
            this=_times(scale, total(above)),
            expression=exp.Nullif(this=total(below), expression=exp.Literal.number(0)),
            typed=self._dialect.TYPED_DIVISION,
            safe=self._dialect.SAFE_DIVISION,
        )
        whole.replace(exp.Paren(this=ratio) if isinstance(whole.parent, exp.Binary | exp.Neg) else ratio)
        return True


def _once(aggregates: Sequence[Aggregate]) -> list[Aggregate]:
    """A CTE that is read twice is written once."""
    return list({id(each.node.whole): each for each in aggregates}.values())


def _times(factor: str, node: exp.Expr) -> exp.Expr:
    needs_brackets = isinstance(node, exp.Binary) and not isinstance(node, exp.Mul | exp.Div)
    return exp.Mul(this=exp.Literal.number(factor), expression=exp.Paren(this=node) if needs_brackets else node)


def _row_keys(draft: _Draft, aggregate: Aggregate) -> list[exp.Expr]:
    call: Call = aggregate.node
    if call.whole is not call.function or len(call.terms) != 1 or len(call.arguments) != 1:
        return []
    sources = dict.fromkeys(column.source for column in call.terms[0].columns)
    if call.terms[0].is_aggregated or call.terms[0].total_of or not all(source.definition.grain for source in sources):
        return []
    keys = [
        draft.reach(call.tables, source, name, like=call.whole)
        for source in sources
        for name in source.definition.grain
    ]
    return [key for key in keys if key] if all(keys) else []


def _keep_first_copies(draft: _Draft, aggregates: list[Aggregate], keys: dict[int, list[exp.Expr]]) -> bool:
    select = draft.twin(aggregates[0].node.whole.parent_select)
    if not isinstance(select, exp.Select) or select.is_star:
        return False
    clauses = [each for each in select.iter_expressions() if each.arg_key in _AFTER_WHERE]
    group = select.args.get("group")
    if any(each.find(exp.Query, exp.Rollup, exp.Cube, exp.GroupingSets) for each in clauses):
        return False
    if group and group.args.get("all"):
        return False
    stored = {name.casefold() for table in aggregates[0].node.tables for name, _ in table.outputs}
    aliases = {each.alias.casefold(): each.this for each in select.expressions if isinstance(each, exp.Alias)}

    def is_alias(node: exp.Expr) -> bool:
        name = node.name.casefold()
        is_bare = isinstance(node, exp.Column) and not node.table and name in aliases
        return is_bare and (name not in stored or isinstance(node.parent, exp.Ordered))

    partition = [
        select.expressions[int(key.this) - 1].unalias()
        if key.is_int
        else aliases[key.name.casefold()]
        if is_alias(key)
        else key
        for key in (group.expressions if group else ())
    ]
    passed: list[exp.Expr] = []
    replacements = []
    for aggregate in aggregates:
        argument, copy = draft.twin(aggregate.node.arguments[0]), draft.fresh("copy")
        row = keys[id(aggregate)]
        assert argument
        # A condition on the other table can give the copies of a row different values.
        varying = [argument] if argument.find(exp.Case, exp.If) else []
        window = exp.Window(
            this=exp.RowNumber(),
            partition_by=[each.copy() for each in (*partition, *row, *varying)],
            order=exp.Order(expressions=[row[0].copy()]),
        )
        passed.append(exp.alias_(window, copy))
        replacements.append((draft.twin(aggregate.node.function), copy))

    names: dict[exp.Expr, str] = {}
    for column in [column for each in clauses for column in each.find_all(exp.Column) if not is_alias(column)]:
        if column not in names:
            names[column] = draft.fresh(column.name)
            passed.append(exp.alias_(column.copy(), names[column]))
        renamed: exp.Expr = exp.column(names[column])
        column.replace(exp.alias_(renamed, column.this.copy()) if column.parent is select else renamed)
    for function, copy in replacements:
        assert function
        argument = function.expressions[0] if isinstance(function, exp.Anonymous) else function.this
        value = argument.expressions[0] if isinstance(argument, exp.Distinct) else argument
        argument.replace(exp.case().when(exp.column(copy).eq(1), value.copy()))
    joined = exp.Select(expressions=passed)
    for key in ("from_", "joins", "where"):
        joined.set(key, select.args.pop(key, None))
    select.set("from_", exp.From(this=joined.subquery(draft.fresh("joined"), copy=False)))
    return True
