"""Follows SELECTs, joins and unions, keeping track of what identifies a row."""

from contextlib import ExitStack

from attrs import evolve
from sqlglot import Dialect, exp

from invar_semantic.plan import arithmetic, bare_columns, recursion, select_list, syntax, table_functions
from invar_semantic.plan.aggregation import groups_rows
from invar_semantic.plan.clause_reading import record_select
from invar_semantic.plan.conditions import assume, equate
from invar_semantic.plan.expressions import Evaluator
from invar_semantic.plan.lineage import Joining, Rejected, Relation, Scope, Term, Trace, Traced, Unfollowed, unique
from invar_semantic.plan.model import Clause, Unknown
from invar_semantic.plan.tables import Tables

MAX_READINGS = 500
_SELECT_PARTS = {"with_", "expressions", "distinct", "from_", "joins", "where", "group", "having", "qualify"}
_SELECT_PARTS |= {"windows", "order", "limit", "offset", "hint", "laterals", "kind", "operation_modifiers"}
_SELECT_PARTS |= {"options", "cluster", "distribute", "sort", "format"}


class LineageTracer:
    def __init__(self, tables: Tables, dialect: Dialect, *, divides_integers: bool, preferred: str | None) -> None:
        self.trace = Trace(dialect, divides_integers, self.query)
        self._tables, self._preferred = tables, preferred
        self._readings = self._subtotals = 0

    def query(self, node: exp.Expr, around: Scope) -> Relation:
        """`around` gives the CTEs in sight, and the enclosing query as its `outer`."""
        self._count_reading()
        scope = Scope(around.outer, dict(around.ctes))
        for cte in node.ctes if isinstance(node, exp.Query) else ():
            scope.ctes[cte.alias.casefold()] = (cte, Scope(around.outer, dict(scope.ctes)))
        if isinstance(node, exp.Subquery):
            return self._limited(node, self.query(node.this, scope))
        if isinstance(node, exp.SetOperation):
            return self._limited(node, self._set_operation(node, scope))
        if isinstance(node, exp.Values):
            return self._values(node, scope)
        if isinstance(node, exp.Select):
            return self._select(node, scope)
        raise Unfollowed(f"{self.trace.text(node)} is no table of the catalog and no subquery")

    def _limited(self, node: exp.Query, result: Relation) -> Relation:
        """ORDER BY and LIMIT after a set operation or after brackets."""
        for key in node.args.get("order") or ():
            select_list.check_position(key.this, len(result.outputs), is_whole=result.is_whole)
            name = key.this.name.casefold() if isinstance(key.this, exp.Column) else ""
            if name and isinstance(node, exp.SetOperation) and not result.named(name):
                # SQLite also takes the name that another arm gives a column, or reads it from.
                written = (it.name.casefold() for arm in (node.left, node.right) for it in arm.find_all(exp.Identifier))
                if name not in written:
                    known = tuple(output for output, _ in result.outputs)
                    self.trace.unknowns.append(Unknown("column", key.this.name, known, result.is_whole))
        if _keeps_one_row(node.args.get("limit")):
            self.trace.facts.add(self.trace.facts.ambient, result.row)
        return result

    def _count_reading(self) -> None:
        self._readings += 1
        if self._readings > MAX_READINGS:
            raise Unfollowed(f"it reads more than {MAX_READINGS} tables and subqueries, counting each use of a CTE")

    def _select(self, node: exp.Select, scope: Scope) -> Relation:
        facts, evaluate = self.trace.facts, Evaluator(self.trace, scope)
        if strange := [key for key, value in node.args.items() if value and key not in _SELECT_PARTS]:
            raise Unfollowed(f"the {strange[0].rstrip('_').upper()} clause is not understood")
        scope.aliases = select_list.aliases(self.trace, node)
        scope.windows = {window.name.casefold(): window for window in node.args.get("windows") or ()}
        subtotals = self._subtotals
        self._from(node, scope)
        subtotals, aggregates = self._subtotals - subtotals, len(self.trace.aggregates)
        self._filter(node, "where", "where", evaluate)
        self._group(node, evaluate)
        loose = bare_columns.varying(self.trace, scope)
        self._filter(node, "having", "having", evaluate)
        scope.clause = "select"
        outputs = [output for expression in node.expressions for output in select_list.outputs_of(expression, evaluate)]
        scope.outputs, is_whole = outputs, select_list.lists_all(node, scope)
        self._filter(node, "qualify", "having", evaluate)
        scope.clause = "order"
        for key in node.args.get("order") or ():
            select_list.check_position(key.this, len(outputs), is_whole=is_whole)
            bare_columns.check_sort_key(self.trace, node, key.this, evaluate(key), outputs)
        bare_columns.record(self.trace, node, scope, loose)
        syntax.check_subquery(node, len(outputs), is_whole=is_whole)
        if subtotals and any(it.function in ("SUM", "AVG", "COUNT") for it in self.trace.aggregates[aggregates:]):
            self.trace.doubts.append("it adds up a subquery whose ROLLUP, CUBE or GROUPING SETS mix totals and parts")

        if scope.group:
            row = scope.group.row
            outputs = self._after_grouping(outputs, scope)
        else:
            row = facts.new()
            facts.equate([row], [table.row for table in scope.tables])
        if scope.expansions:
            row, before = facts.new(), row
            facts.equate([row], [before, *(element for element, _ in scope.expansions.values())])
        if distinct := node.args.get("distinct"):
            if on := distinct.args.get("on"):
                facts.add(
                    [*facts.ambient, *(select_list.key_of(key, node, evaluate).attribute for key in on.expressions)],
                    row,
                )
            else:
                row, outputs = self._distinct(outputs)
        record_select(self.trace, node, scope, Relation(row, outputs))
        if _keeps_one_row(node.args.get("limit")):
            facts.add(facts.ambient, row)
        select = None if scope.group or distinct or scope.expansions else node
        has_window = any(window.parent_select is node for window in node.find_all(exp.Window))
        is_join = bool(select) and not (node.args.get("limit") or has_window)
        return Relation(row, outputs, select=select, inner=tuple(scope.tables), is_join=is_join, is_whole=is_whole)

    def _from(self, node: exp.Select, scope: Scope) -> None:
        if (first := node.args.get("from_")) and not self._is_dual(first.this):
            self._add(first.this, scope)
        joins, postponed = node.args.get("joins") or [], list[exp.Expr]()
        for place, join in enumerate(joins):
            self._join(join, scope, postponed if self.trace.speaks("sqlite") and joins[place + 1 :] else None)
        for condition in postponed:
            assume(Evaluator(self.trace, scope), condition)
        for lateral in node.args.get("laterals") or ():
            self._add(lateral, scope)

    def _is_dual(self, node: exp.Expr) -> bool:
        return self.trace.speaks("mysql", "oracle", "snowflake") and node.name.casefold() == "dual"

    def _filter(self, node: exp.Select, key: str, clause: Clause, evaluate: Evaluator) -> None:
        if condition := node.args.get(key):
            evaluate.scope.clause = clause
            assume(evaluate, condition.this)

    def _group(self, node: exp.Select, evaluate: Evaluator) -> None:
        scope, facts, group = evaluate.scope, self.trace.facts, node.args.get("group")
        others = [node.args[key] for key in ("having", "order") if node.args.get(key)]
        if not group and not any(groups_rows(expression) for expression in (*node.expressions, *others)):
            return
        if self.trace.speaks("sqlite") and not group and not any(map(groups_rows, node.expressions)):
            raise Rejected("misuse", "it has an aggregate in HAVING or ORDER BY alone: add a GROUP BY")
        scope.clause = "group"
        written = list(group.iter_expressions()) if group else []
        if group and group.args.get("all") and not written:
            written = [it for it in node.expressions if not groups_rows(it) and not it.find(exp.Window)]
        everywhere, anywhere = _grouping_sets(written)
        keys = {id(key): select_list.key_of(key, node, evaluate) for key in anywhere}
        scope.key_nodes = [select_list.spelt_out(key, node, scope) for key in anywhere]
        # With subtotals, the aggregates are judged at the coarsest grouping.
        scope.keys = [keys[id(key)] for key in everywhere]
        self._subtotals += len(everywhere) != len(anywhere)
        self.trace.group_keys += [column for key in keys.values() for column in key.origins or key.columns]
        row = facts.new()
        facts.equate([row], [*facts.ambient, *(key.attribute for key in keys.values())])
        scope.group = Relation(row, [], "the groups")

    def _after_grouping(self, outputs: list[tuple[str, Traced]], scope: Scope) -> list[tuple[str, Traced]]:
        """A group has one value even of a column that is neither grouped nor aggregated."""
        assert scope.group
        facts, row = self.trace.facts, scope.group.row
        settled = facts.closure([row], (element for element, _ in scope.expansions.values()))
        facts.add([row], *[value.attribute for _, value in outputs if value.attribute not in settled])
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

    def _add(self, node: exp.Expr, scope: Scope) -> None:
        """Put a table of FROM in the scope, with the joins that brackets attach to it."""
        if any(node.args.get(key) for key in ("pivots", "sample", "laterals", "when")):
            raise Unfollowed("PIVOT, TABLESAMPLE and time travel are not understood")
        if isinstance(node, exp.Subquery) and not node.alias and isinstance(node.this, exp.Table | exp.Subquery):
            self._add(node.this, scope)
        elif isinstance(node, exp.Subquery) and node.this.args.get("joins") and not isinstance(node.this, exp.Select):
            joined = exp.select("*").from_(node.this.copy())
            joined.parent = node
            scope.tables.append(self._named(_renamed(self.query(joined, scope), node), node))
        else:
            scope.tables.append(self._named(self._table(node, scope), node))
        for join in node.args.get("joins") or ():
            self._join(join, scope)

    def _named(self, relation: Relation, node: exp.Expr) -> Relation:
        is_table = isinstance(node, exp.Table) and isinstance(node.this, exp.Identifier)
        name = node.args["alias"].this if node.alias else node.this if is_table else None
        alias = node.alias or (node.name if is_table else relation.label)
        return evolve(relation, alias=alias.casefold(), name=name)

    def _table(self, node: exp.Expr, scope: Scope) -> Relation:
        if isinstance(node, exp.Lateral) and isinstance(node.this, exp.Query):
            return _renamed(self.trace.correlated(node.this, scope)[0], node)
        if isinstance(node, exp.Subquery | exp.Values):
            return evolve(_renamed(self.query(node, scope), node), label=node.alias or "a subquery")
        if not isinstance(node, exp.Table) or not isinstance(node.this, exp.Identifier):
            return table_functions.in_from(Evaluator(self.trace, scope), node)
        if node.db or node.name.casefold() not in scope.ctes:
            self._count_reading()
            return _renamed(self._tables.read(self.trace, node, self._preferred), node)
        found = scope.ctes[node.name.casefold()]
        return evolve(_renamed(found if isinstance(found, Relation) else self._cte(*found), node), label=node.name)

    def _cte(self, cte: exp.CTE, around: Scope) -> Relation:
        if not recursion.is_recursive(self.trace, cte):
            return _renamed(self.query(cte.this, around), cte)
        start, steps = recursion.arms(cte)
        first = _renamed(self.query(start, around), cte)
        before = recursion.stand_in(self.trace, [first])
        within = Scope(around.outer, around.ctes | {cte.alias.casefold(): before})
        rounds = [self.query(step, within) for step in steps]
        _check_widths([first, *rounds])
        return recursion.united(self.trace, cte, first, before, rounds)

    def _join(self, join: exp.Join, scope: Scope, postponed: list[exp.Expr] | None = None) -> None:
        """SQLite lets an inner join's condition name a table that comes later. It then goes to `postponed`."""
        facts, count = self.trace.facts, len(scope.tables)
        if join.method not in ("", "NATURAL", "ASOF"):
            raise Unfollowed(f"{join.method} JOIN is not understood")
        start, merged = facts.count, dict(scope.merged)
        self._add(join.this, scope)
        left, right = scope.tables[:count], scope.tables[count:]
        left_matched = right_matched = None
        with ExitStack() as stack:
            # An outer join keeps the rows that fail its condition, which so binds them only where they match.
            if join.side in ("LEFT", "FULL") or join.kind == "ANTI" or join.args.get("match_condition"):
                stack.enter_context(facts.guarded(range(start), right_matched := facts.new()))
            if join.side in ("RIGHT", "FULL"):
                stack.enter_context(facts.guarded(range(start, facts.count), left_matched := facts.new()))
            scope.clause = "join"
            if (on := join.args.get("on")) and postponed is not None and not join.side and _looks_ahead(on, scope):
                postponed.append(on)
            elif on:
                assume(Evaluator(self.trace, scope), on)
            if join.method == "ASOF":
                facts.add([table.row for table in left], *(table.row for table in right))
                if nearest := join.args.get("match_condition"):
                    assume(Evaluator(self.trace, scope), nearest)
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
        if not (join.args.get("using") or join.method == "NATURAL"):
            return {}
        ours, theirs = (
            {name.casefold(): v for relation in side for name, v in relation.outputs} for side in (left, right)
        )
        ours |= merged
        if join.method == "ASOF":
            raise Unfollowed("ASOF JOIN with USING is not understood: write its condition with ON")
        names = [identifier.name.casefold() for identifier in join.args.get("using") or ()]
        if join.method == "NATURAL":
            names = [name for name in ours if name in theirs]
        for name in names:
            if name not in ours or name not in theirs:
                is_absent = all(table.is_whole for table in (left if name not in ours else right))
                shared = tuple(known for known in ours if known in theirs)
                self.trace.unknowns.append(Unknown("column", name, shared, is_absent))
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
            name = f"col{number - 1}" if self.trace.speaks("duckdb") else f"column{number}"
            outputs.append((name, Traced(attribute, (Term(rows=rows, atoms=rows),))))
        return Relation(row, outputs)

    def _set_operation(self, node: exp.SetOperation, scope: Scope) -> Relation:
        """EXCEPT and INTERSECT keep rows of their left side. A chain of UNIONs is taken as one, with many arms.

        Each arm gets a guard, "this row came from that arm", under which the union's row and columns equal the arm's.
        `selector` stands for which arm it was. A column with another literal in each arm determines it, so grouping
        by such a label keeps the arms apart.
        """
        facts, is_distinct = self.trace.facts, bool(node.args.get("distinct"))
        by_name = bool(node.args.get("by_name"))
        if not isinstance(node, exp.Union):
            kept, other = self.query(node.this, scope), self.query(node.expression, scope)
            _check_widths([] if by_name else [kept, other])
            row, outputs = self._distinct(kept.outputs) if is_distinct else (kept.row, kept.outputs)
            return Relation(row, outputs, is_whole=kept.is_whole)
        queries, first = [node.expression], node.this
        while isinstance(first, exp.Union) and _manner(first) == (is_distinct, by_name) and not first.ctes:
            queries.append(first.expression)
            first = first.this
        arms = [self.query(query, scope) for query in (first, *reversed(queries))]
        arms = self._by_name(arms, scope) if by_name else arms
        _check_widths(arms)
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
        row, outputs = self._distinct(outputs) if is_distinct else (row, outputs)
        return Relation(row, outputs, is_whole=all(arm.is_whole for arm in arms))

    def _by_name(self, arms: list[Relation], scope: Scope) -> list[Relation]:
        """Give each arm every arm's columns, in one order."""
        null = Evaluator(self.trace, scope)(exp.null())
        names = {name.casefold(): name for arm in arms for name, _ in arm.outputs}
        return [
            evolve(arm, outputs=[(name, next(iter(arm.named(folded)), null)) for folded, name in names.items()])
            for arm in arms
        ]


def _manner(union: exp.Union) -> tuple[bool, bool]:
    return bool(union.args.get("distinct")), bool(union.args.get("by_name"))


def _check_widths(arms: list[Relation]) -> None:
    for arm in arms[1:]:
        is_whole = arms[0].is_whole and arm.is_whole
        syntax.check_width(len(arms[0].outputs), len(arm.outputs), "the arms of a set operation", is_whole=is_whole)


def _looks_ahead(condition: exp.Expr, scope: Scope) -> bool:
    own = (it for it in condition.walk(prune=lambda it: isinstance(it, exp.Query)) if isinstance(it, exp.Column))
    return not all(
        any(table.named(it.name.casefold()) and it.table.casefold() in ("", table.alias) for table in scope.tables)
        for it in own
    )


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
    if relation.source and not relation.is_whole:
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
