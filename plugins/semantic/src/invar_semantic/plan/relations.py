"""Follows SELECTs, joins and unions, keeping track of what identifies a row."""

from contextlib import ExitStack

from attrs import evolve
from sqlglot import Dialect, exp

from invar_semantic.catalog.model import Role
from invar_semantic.plan import arithmetic
from invar_semantic.plan.aggregation import groups_rows
from invar_semantic.plan.clause_reading import record_select
from invar_semantic.plan.conditions import assume, equate
from invar_semantic.plan.expressions import Evaluator
from invar_semantic.plan.lineage import Joining, Relation, Scope, Term, Trace, Traced, Unfollowed, unique
from invar_semantic.plan.model import Clause, Unknown
from invar_semantic.plan.tables import Tables

MAX_READINGS = 500
_SELECT_PARTS = {"with_", "expressions", "distinct", "from_", "joins", "where", "group", "having", "qualify"}
_SELECT_PARTS |= {"windows", "order", "limit", "offset", "hint"}


class LineageTracer:
    def __init__(self, tables: Tables, dialect: Dialect, *, divides_integers: bool, preferred: str | None) -> None:
        self.trace = Trace(dialect, divides_integers, self.query)
        self._tables, self._preferred = tables, preferred
        self._readings = 0

    def query(self, node: exp.Expr, around: Scope) -> Relation:
        """`around` gives the CTEs in sight, and the enclosing query as its `outer`."""
        self._count_reading()
        scope = Scope(around.outer, dict(around.ctes))
        for cte in node.ctes if isinstance(node, exp.Query) else ():
            name, before = cte.alias.casefold(), Scope(around.outer, dict(scope.ctes))
            if node.args["with_"].args.get("recursive"):
                before.ctes[name] = None
            scope.ctes[name] = (cte, before)
        if isinstance(node, exp.Subquery):
            if isinstance(node.this, exp.Table | exp.Subquery) and node.this.args.get("joins"):
                raise Unfollowed("a join in brackets has an alias: make it a SELECT")
            return self.query(node.this, scope)
        if isinstance(node, exp.SetOperation):
            return self._set_operation(node, scope)
        if isinstance(node, exp.Values):
            return self._values(node, scope)
        if isinstance(node, exp.Select):
            return self._select(node, scope)
        raise Unfollowed(f"{self.trace.text(node)} is no table of the catalog and no subquery")

    def _count_reading(self) -> None:
        self._readings += 1
        if self._readings > MAX_READINGS:
            raise Unfollowed(f"it reads more than {MAX_READINGS} tables and subqueries, counting each use of a CTE")

    def _select(self, node: exp.Select, scope: Scope) -> Relation:
        facts, evaluate = self.trace.facts, Evaluator(self.trace, scope)
        if strange := [key for key, value in node.args.items() if value and key not in _SELECT_PARTS]:
            raise Unfollowed(f"the {strange[0].rstrip('_').upper()} clause is not understood")
        if first := node.args.get("from_"):
            self._add(first.this, scope)
        for join in node.args.get("joins") or ():
            self._join(join, scope)
        scope.aliases = {
            expression.alias.casefold(): expression.this
            for expression in node.expressions
            if isinstance(expression, exp.Alias)
        }
        scope.windows = {window.name.casefold(): window for window in node.args.get("windows") or ()}
        self._filter(node, "where", "where", evaluate)
        self._group(node, evaluate)
        self._filter(node, "having", "having", evaluate)
        scope.clause = "select"
        outputs = [output for expression in node.expressions for output in self._outputs(expression, evaluate)]
        self._filter(node, "qualify", "having", evaluate)
        scope.clause = "order"
        for key in node.args.get("order") or ():
            if key.this.name.casefold() not in scope.aliases or not isinstance(key.this, exp.Column):
                evaluate(key)

        if scope.group:
            row = scope.group.row
            outputs = self._after_grouping(outputs, scope)
        else:
            row = facts.new()
            facts.equate([row], [table.row for table in scope.tables])
        if distinct := node.args.get("distinct"):
            if on := distinct.args.get("on"):
                facts.add([*facts.ambient, *(self._key(key, node, evaluate).attribute for key in on.expressions)], row)
            else:
                row, outputs = self._distinct(outputs)
        record_select(self.trace, node, scope, Relation(row, outputs))
        if _keeps_one_row(node.args.get("limit")):
            facts.add(facts.ambient, row)
        select = None if scope.group or distinct else node
        has_window = any(window.parent_select is node for window in node.find_all(exp.Window))
        is_join = bool(select) and not (node.args.get("limit") or has_window)
        return Relation(row, outputs, select=select, inner=tuple(scope.tables), is_join=is_join)

    def _filter(self, node: exp.Select, key: str, clause: Clause, evaluate: Evaluator) -> None:
        if condition := node.args.get(key):
            evaluate.scope.clause = clause
            assume(evaluate, condition.this)

    def _group(self, node: exp.Select, evaluate: Evaluator) -> None:
        scope, facts, group = evaluate.scope, self.trace.facts, node.args.get("group")
        others = [node.args[key] for key in ("having", "order") if node.args.get(key)]
        if not group and not any(groups_rows(expression) for expression in (*node.expressions, *others)):
            return
        scope.clause = "group"
        written = list(group.iter_expressions()) if group else []
        if group and group.args.get("all") and not written:
            written = [expression for expression in node.expressions if not groups_rows(expression)]
        everywhere, anywhere = _grouping_sets(written)
        keys = {id(key): self._key(key, node, evaluate) for key in anywhere}
        # With subtotals, the aggregates are judged at the coarsest grouping.
        scope.keys = [keys[id(key)] for key in everywhere]
        if len(everywhere) != len(anywhere) and node.parent:
            self.trace.doubts.append("a subquery with ROLLUP, CUBE or GROUPING SETS mixes totals with their parts")
        self.trace.group_keys += [column for key in keys.values() for column in key.origins or key.columns]
        row = facts.new()
        facts.equate([row], [*facts.ambient, *(key.attribute for key in keys.values())])
        scope.group = Relation(row, [], "the groups")

    def _key(self, key: exp.Expr, select: exp.Select, evaluate: Evaluator) -> Traced:
        if isinstance(key, exp.Literal) and key.is_int:
            if not 0 < int(key.this) <= len(select.expressions) or select.is_star:
                raise Unfollowed(f"the position {key.this} names no column of the SELECT")
            key = select.expressions[int(key.this) - 1]
        return evaluate(key)

    def _after_grouping(self, outputs: list[tuple[str, Traced]], scope: Scope) -> list[tuple[str, Traced]]:
        assert scope.group
        facts, row = self.trace.facts, scope.group.row
        settled = facts.closure([row])
        # SQLite takes bare columns from the row that a lone MIN or MAX picks.
        own = [aggregate.function for aggregate in self.trace.aggregates if aggregate.node.tables is scope.tables]
        picks_a_row = self.trace.speaks("sqlite") and own in (["MIN"], ["MAX"])
        for name, value in [output for output in outputs if output[1].attribute not in settled]:
            if not picks_a_row and any(column.variable.role != Role.DIMENSION for column in value.columns):
                self.trace.doubts.append(f"{name} is neither grouped nor aggregated, so any row may give it")
            facts.add([row], value.attribute)
        return self._merging(outputs, row)

    def _distinct(self, outputs: list[tuple[str, Traced]]) -> tuple[int, list[tuple[str, Traced]]]:
        facts = self.trace.facts
        row = facts.new()
        facts.equate([row], [*facts.ambient, *(value.attribute for _, value in outputs)])
        return row, self._merging(outputs, row)

    def _merging(self, outputs: list[tuple[str, Traced]], row: int) -> list[tuple[str, Traced]]:
        """Mark the terms of which different rows become one because their values are equal."""

        def marked(term: Term) -> Term:
            is_kept = term.rows <= {row} or self.trace.facts.closure([row], term.guards).covers(term.rows)
            return term if is_kept else evolve(term, is_deduplicated=True)

        return [(name, evolve(value, terms=tuple(map(marked, value.terms)))) for name, value in outputs]

    def _outputs(self, node: exp.Expr, evaluate: Evaluator) -> list[tuple[str, Traced]]:
        star = node.this if isinstance(node, exp.Column) else node
        if not isinstance(star, exp.Star):
            return [(node.output_name or self.trace.text(node), evaluate(node))]
        if any(value for key, value in star.args.items() if key != "except_"):
            raise Unfollowed(f"{self.trace.text(node)} is not understood")
        scope, alias = evaluate.scope, node.text("table").casefold()
        tables = [table for table in scope.tables if not alias or table.alias == alias]
        if not tables:
            raise Unfollowed(f"{self.trace.text(node)} names no table of the query")
        merged = {} if alias else scope.merged
        left_out = {column.name.casefold() for column in star.args.get("except_") or ()}
        outputs = list(merged.items())
        outputs += [output for table in tables for output in table.outputs if output[0].casefold() not in merged]
        return [(name, evaluate.use(value)) for name, value in outputs if name.casefold() not in left_out]

    def _add(self, node: exp.Expr, scope: Scope) -> None:
        """Put a table of FROM in the scope, with the joins that brackets attach to it."""
        if any(node.args.get(key) for key in ("pivots", "sample", "laterals", "when")):
            raise Unfollowed("PIVOT, TABLESAMPLE and time travel are not understood")
        if isinstance(node, exp.Subquery) and not node.alias and isinstance(node.this, exp.Table | exp.Subquery):
            self._add(node.this, scope)
        else:
            relation = _renamed(self._table(node, scope), node)
            name = node.args["alias"].this if node.alias else node.this if isinstance(node, exp.Table) else None
            scope.tables.append(evolve(relation, alias=node.alias_or_name.casefold(), name=name))
        for join in node.args.get("joins") or ():
            self._join(join, scope)

    def _table(self, node: exp.Expr, scope: Scope) -> Relation:
        if isinstance(node, exp.Lateral):
            return self.trace.correlated(node.this, scope)[0]
        if not isinstance(node, exp.Table) or not isinstance(node.this, exp.Identifier):
            return evolve(self.query(node, scope), label=node.alias or "a subquery")
        if node.db or node.name.casefold() not in scope.ctes:
            self._count_reading()
            return self._tables.read(self.trace, node, self._preferred)
        if not (found := scope.ctes[node.name.casefold()]):
            raise Unfollowed(f"the CTE {node.name} is recursive")
        cte, before = found
        return evolve(_renamed(self.query(cte.this, before), cte), label=node.name)

    def _join(self, join: exp.Join, scope: Scope) -> None:
        facts, count = self.trace.facts, len(scope.tables)
        if join.method not in ("", "NATURAL"):
            raise Unfollowed(f"{join.method} JOIN is not understood")
        start, merged = facts.count, dict(scope.merged)
        self._add(join.this, scope)
        left, right = scope.tables[:count], scope.tables[count:]
        left_matched = right_matched = None
        with ExitStack() as stack:
            # An outer join keeps the rows that fail its condition, which so binds them only where they match.
            if join.side in ("LEFT", "FULL") or join.kind == "ANTI":
                stack.enter_context(facts.guarded(range(start), right_matched := facts.new()))
            if join.side in ("RIGHT", "FULL"):
                stack.enter_context(facts.guarded(range(start, facts.count), left_matched := facts.new()))
            scope.clause = "join"
            if join.args.get("on"):
                assume(Evaluator(self.trace, scope), join.args["on"])
            pairs = self._shared(join, left, right, merged, Evaluator(self.trace, scope))
            equate(self.trace, list(pairs.values()))
        if right_matched is not None:
            right = [table.given(right_matched) for table in right]
        if left_matched is not None:
            left = [table.given(left_matched) for table in left]
        scope.joins.append(Joining(join, (left, right), (left_matched, right_matched), list(pairs.values())))
        self.trace.outer_joins.update(guard for guard in (left_matched, right_matched) if guard is not None)
        scope.tables[:] = left if join.kind in ("SEMI", "ANTI") else [*left, *right]
        for name, (ours, theirs) in pairs.items():
            scope.merged[name] = theirs if join.side == "RIGHT" else ours
            if join.side == "FULL":
                both = facts.new()
                facts.equate([both], [ours.attribute, theirs.attribute])
                scope.merged[name] = evolve(ours, attribute=both, origins=ours.origins + theirs.origins)

    def _shared(
        self,
        join: exp.Join,
        left: list[Relation],
        right: list[Relation],
        merged: dict[str, Traced],
        evaluate: Evaluator,
    ) -> dict[str, tuple[Traced, Traced]]:
        """The columns of USING, or of a natural join."""
        if not (join.args.get("using") or join.method):
            return {}
        ours, theirs = (
            {name.casefold(): v for relation in side for name, v in relation.outputs} for side in (left, right)
        )
        ours |= merged
        names = [identifier.name.casefold() for identifier in join.args.get("using") or ()]
        if join.method == "NATURAL":
            names = [name for name in ours if name in theirs]
        for name in names:
            if name not in ours or name not in theirs:
                self.trace.unknowns.append(
                    Unknown("column", name, tuple(relation for relation in ours if relation in theirs))
                )
                raise Unfollowed(f"the column {name} of USING is not in the catalog for both tables")
        return {name: (evaluate.use(ours[name]), evaluate.use(theirs[name])) for name in names}

    def _values(self, node: exp.Values, scope: Scope) -> Relation:
        facts, evaluate = self.trace.facts, Evaluator(self.trace, scope)
        table = [[evaluate(cell) for cell in expression.expressions] for expression in node.expressions]
        if not all(cell.is_constant for cells in table for cell in cells):
            raise Unfollowed("VALUES holds more than constants")
        row, outputs = facts.new(), []
        rows = frozenset([row])
        for number, cells in enumerate(zip(*table, strict=False), 1):
            attribute = facts.computed(number, rows)
            if len({cell.literal for cell in cells}) == len(cells):
                facts.add([attribute] if len(cells) > 1 else [], row)
            outputs.append((f"column{number}", Traced(attribute, (Term(rows=rows, atoms=rows),))))
        return Relation(row, outputs)

    def _set_operation(self, node: exp.SetOperation, scope: Scope) -> Relation:
        """EXCEPT and INTERSECT keep rows of their left side. A chain of UNIONs is taken as one, with many arms.

        Each arm gets a guard, "this row came from that arm", under which the union's row and columns equal the arm's.
        `selector` stands for which arm it was. A column with another literal in each arm determines it, so grouping
        by such a label keeps the arms apart.
        """
        facts, is_distinct = self.trace.facts, bool(node.args.get("distinct"))
        if node.args.get("by_name"):
            raise Unfollowed("UNION BY NAME is not understood")
        if not isinstance(node, exp.Union):
            kept = self.query(node.this, scope)
            self.query(node.expression, scope)
            return Relation(*self._distinct(kept.outputs)) if is_distinct else Relation(kept.row, kept.outputs)
        queries, first = [node.expression], node.this
        while isinstance(first, exp.Union) and bool(first.args.get("distinct")) == is_distinct and not first.ctes:
            queries.append(first.expression)
            first = first.this
        arms = [self.query(query, scope) for query in (first, *reversed(queries))]
        if len({len(arm.outputs) for arm in arms}) > 1:
            raise Unfollowed("the arms of a UNION differ in their number of columns, as the catalog lists them")
        row, selector, guards = facts.new(), facts.new(), [facts.new() for _ in arms]
        self.trace.unions[row] = (selector, dict(zip(guards, arms, strict=True)))
        for arm, guard in zip(arms, guards, strict=True):
            facts.equate([row], [arm.row], given=[guard])
        if not is_distinct and facts.closure().covers(arm.row for arm in arms):
            facts.add([selector, *facts.ambient], row)
        outputs = []
        for position, (name, _) in enumerate(arms[0].outputs):
            attribute, values = facts.computed(position, [row]), []
            for index, (arm, guard) in enumerate(zip(arms, guards, strict=True)):
                value = arm.outputs[position][1].given(guard)
                facts.equate([attribute], [value.attribute], given=[guard])
                mark = () if is_distinct else ((selector, index),)
                values.append(evolve(value, terms=tuple(evolve(t, branches=t.branches + mark) for t in value.terms)))
            if len({value.literal for value in values} - {None}) == len(values):
                facts.add([attribute], selector)
            united = arithmetic.either(self.trace, "union", node, attribute, values)
            outputs.append((name, evolve(united, origins=unique(origin for v in values for origin in v.origins))))
        return Relation(*self._distinct(outputs)) if is_distinct else Relation(row, outputs)


def _keeps_one_row(limit: exp.Expr | None) -> bool:
    """Not so with PERCENT, WITH TIES, or ClickHouse's LIMIT 1 BY."""
    if not limit or limit.expressions or (limit.text("expression") or limit.text("count")) != "1":
        return False
    options = limit.args.get("limit_options")
    return not (options and (options.args.get("percent") or options.args.get("with_ties")))


def _renamed(relation: Relation, node: exp.Expr) -> Relation:
    names = node.alias_column_names
    if not names:
        return relation
    if relation.source:
        raise Unfollowed(f"the columns of {relation.label} are renamed by position, which the catalog does not give")
    renamed = [(name, value) for name, (_, value) in zip(names, relation.outputs, strict=False)]
    return evolve(relation, outputs=renamed + relation.outputs[len(names) :], select=None)


def _grouping_sets(written: list[exp.Expr]) -> tuple[list[exp.Expr], list[exp.Expr]]:
    """The keys that are in every grouping set, and those in any."""

    def members(node: exp.Expr) -> list[exp.Expr]:
        if isinstance(node, exp.Tuple | exp.Rollup | exp.Cube | exp.GroupingSets | exp.Paren):
            return [member for child in node.iter_expressions() for member in members(child)]
        return [node]

    anywhere = [member for node in written for member in members(node)]
    everywhere = []
    for node in written:
        if isinstance(node, exp.Rollup | exp.Cube) and not node.expressions:
            return [], anywhere  # MySQL's WITH ROLLUP
        if isinstance(node, exp.GroupingSets):
            sets = [
                [] if isinstance(expression, exp.Rollup | exp.Cube) else members(expression)
                for expression in node.expressions
            ]
            everywhere += [key for key in sets[0] if all(key in grouping_set for grouping_set in sets)]
        elif not isinstance(node, exp.Rollup | exp.Cube):
            everywhere += members(node)
    return everywhere, anywhere
