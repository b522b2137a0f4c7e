"""What a dbt project says of its tables, in constraints, tests and semantic models."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, get_args

from invar_semantic.catalog.dbt_manifest import Built, Constraint, Element, Input, Manifest, Node
from invar_semantic.catalog.drafts import TableDraft, type_of
from invar_semantic.catalog.model import TimeGrain
from invar_semantic.catalog.names import folded

_TABLES = ("model", "seed", "snapshot", "source")
_GRAINS: tuple[str, ...] = get_args(TimeGrain)
_BY_CONSTRAINT, _BY_ENTITY, _BY_TEST, _BY_LENIENT_TEST = range(4)
_LENIENT = "from a test that only warns, or that allows some bad rows"
_NOT_A_FACT = "a catalog holds only keys, references, values and NOT NULL, of plain columns in every row"


class _Key(NamedTuple):
    rank: int
    columns: tuple[str, ...]
    origin: str


class DbtProject:
    """`left_out` has the name of each thing that the catalog cannot hold, and the reason."""

    def __init__(self, manifest: Manifest, built: Built, *, with_ephemeral: bool = False) -> None:
        self.left_out: list[tuple[str, str]] = []
        self._manifest = manifest
        self._drafts: dict[str, TableDraft] = {}
        self._by_table: dict[str, TableDraft] = {}
        self._called: dict[tuple[str, ...], str] = {}
        self._keys: dict[int, list[_Key]] = defaultdict(list)
        self._sums: dict[str, tuple[str, str]] = {}
        self._flows: set[tuple[str, str]] = set()
        nodes = manifest.nodes | manifest.sources
        self._add_tables(nodes, built, with_ephemeral=with_ephemeral)
        for owner in self._drafts:
            self._add_constraints(owner, nodes[owner])
        for node in manifest.nodes.values():
            self._add_test(node)
        self._add_semantic_models()
        self._add_ratios()
        for draft in self.drafts:
            self._set_keys(draft)

    @property
    def drafts(self) -> list[TableDraft]:
        """A source that is also a model or a seed is one table."""
        return list({id(draft): draft for draft in self._drafts.values()}.values())

    @property
    def drafts_by_node(self) -> Mapping[str, TableDraft]:
        return self._drafts

    def _add_tables(self, nodes: dict[str, Node], built: Built, *, with_ephemeral: bool) -> None:
        existing = built.nodes | built.sources
        home = _home_database(nodes.values())
        for owner, node in nodes.items():
            is_ephemeral = node.config.materialized == "ephemeral"
            if node.resource_type not in _TABLES or (is_ephemeral and not with_ephemeral):
                continue
            name = node.alias or node.identifier or node.name
            database = None if folded(node.database or "") == home else node.database
            table = f"__dbt__cte__{name}" if is_ephemeral else ".".join(filter(None, (database, node.schema, name)))
            called = (node.source_name, node.name) if node.source_name else (node.name,)
            draft = TableDraft(name="_".join(called), table=table, description=node.description or "")
            draft = self._drafts[owner] = self._by_table.setdefault(folded(table), draft)
            self._called[called] = owner
            draft.all_columns |= owner in existing
            for found in existing[owner].columns.values() if owner in existing else ():
                draft.column(found.name).update(type_of(found.type))
            for column in node.columns.values():
                variable = draft.column(_unquoted(column.name))
                variable.update(type_of(column.data_type or ""))
                if description := " ".join((column.description or "").split()):
                    variable["description"] = description

    def _add_constraints(self, owner: str, node: Node) -> None:
        constraints: list[tuple[Constraint, Sequence[str]]] = [
            (constraint, constraint.columns) for constraint in node.constraints
        ]
        constraints += [
            (constraint, [column.name]) for column in node.columns.values() for constraint in column.constraints
        ]
        for constraint, columns in constraints:
            if constraint.type in ("primary_key", "not_null"):
                self._add_not_null(owner, columns)
            if constraint.type in ("primary_key", "unique"):
                self._add_key(owner, columns, _BY_CONSTRAINT if constraint.type == "primary_key" else _BY_TEST)
            elif constraint.type == "foreign_key":
                parent = self._named(constraint.to or "", node.depends_on.nodes)
                if not self._add_link(owner, columns, parent, constraint.to_columns):
                    self.left_out.append((f"a foreign key of {node.name}", "its table or columns are not named"))

    def _add_test(self, node: Node) -> None:
        if not node.config.enabled:
            return
        if not node.test_metadata:
            if node.resource_type == "test":
                self.left_out.append((f"the test {node.name}", _NOT_A_FACT))
            return
        kind, given = node.test_metadata.name, node.test_metadata.kwargs
        owner = node.attached_node or self._named(str(given.get("model")), node.depends_on.nodes)
        if owner not in self._drafts:
            self.left_out.append((f"the test {node.name}", "its model is not a table"))
            return
        column = node.column_name or given.get("column_name")
        is_firm = node.config.allows_no_row
        # A test with a condition says nothing of the other rows.
        is_used = not node.config.where and not given.get("row_condition")
        if is_used and kind in ("unique", "unique_combination_of_columns"):
            columns = [column] if kind == "unique" else given.get("combination_of_columns")
            rank = _BY_TEST if is_firm else _BY_LENIENT_TEST
            is_used = isinstance(columns, list) and self._add_key(owner, columns, rank, f"the test {node.name}")
        elif is_used and kind == "relationships":
            parent = self._named(str(given.get("to")), node.depends_on.nodes)
            is_used = self._add_link(owner, [column], parent, [given.get("field")], is_firm=is_firm)
        elif is_used and kind in ("accepted_values", "accepted_range"):
            is_used = self._add_domain(owner, column, given, is_firm=is_firm)
        else:
            self._columns(owner, [column])
            is_used = is_used and is_firm and kind == "not_null" and self._add_not_null(owner, [column])
        if not is_used:
            self.left_out.append((f"the test {node.name}", _NOT_A_FACT))

    def _add_not_null(self, owner: str, columns: Sequence[Any]) -> bool:
        for name in (names := self._columns(owner, columns)):
            self._drafts[owner].column(name)["nullable"] = False
        return bool(names)

    def _add_domain(self, owner: str, column: object, given: dict[str, Any], *, is_firm: bool) -> bool:
        bounds = {key: given.get(f"{key}_value") for key in ("min", "max")}
        domain = {key: bound for key, bound in bounds.items() if _is_number(bound)}
        if not (names := self._columns(owner, [column])):
            return False
        variable, values = self._drafts[owner].column(names[0]), given.get("values")
        if isinstance(values, list) and given.get("quote") is False:
            values = [_unquoted_value(value) for value in values]
        if values and isinstance(values, list) and all(isinstance(it, str | bool) or _is_number(it) for it in values):
            domain["values"] = [str(it) for it in values] if variable.get("type") == "string" else values
        if domain:
            variable["domain"] = variable.get("domain", {}) | domain
            variable |= {} if is_firm else {"is_guess": True}
        return bool(domain)

    def _add_semantic_models(self) -> None:
        owners = {}
        for model in self._manifest.semantic_models.values():
            if owner := next((dependency for dependency in model.depends_on.nodes if dependency in self._drafts), None):
                owners[model.name] = owner
        models = [(owners[it.name], it) for it in self._manifest.semantic_models.values() if it.name in owners]
        entities = [(owner, entity) for owner, model in models for entity in model.entities]
        homes = {it.name: (owner, it) for kind in ("unique", "primary") for owner, it in entities if it.type == kind}
        for owner, entity in entities:
            if entity.type in ("primary", "unique"):
                self._add_key(owner, [_column(entity)], _BY_ENTITY if entity.type == "primary" else _BY_TEST)
            elif entity.type == "foreign" and entity.name in homes:
                parent, key = homes[entity.name]
                self._add_link(owner, [_column(entity)], parent, [_column(key)])
        for owner, model in models:
            for measure in model.measures:
                self._add_measure(owner, measure)
            for dimension in model.dimensions:
                self._add_dimension(owner, dimension, model.defaults.agg_time_dimension if model.defaults else None)
        for metric in self._manifest.metrics.values():
            how = metric.type_params.metric_aggregation_params
            if how and how.semantic_model in owners and not metric.type_params.measure:
                stock = how.non_additive_dimension
                measure = Element(
                    name=metric.name, expr=metric.type_params.expr, agg=how.agg, non_additive_dimension=stock
                )
                self._add_measure(owners[how.semantic_model], measure)

    def _add_dimension(self, owner: str, dimension: Element, time: str | None) -> None:
        draft = self._drafts[owner]
        for name in self._columns(owner, [_column(dimension)]):
            draft.column(name).setdefault("role", "dimension")
            if dimension.name == time:
                finest = dimension.type_params.time_granularity if dimension.type_params else None
                draft.time = name
                # Weeks do not add up to months.
                draft.time_grains = (
                    ("week",) if finest == "week" else _GRAINS[_GRAINS.index(finest) :] if finest in _GRAINS else ()
                )

    def _add_measure(self, owner: str, measure: Element) -> None:
        for name in self._columns(owner, [_column(measure)]):
            variable = self._drafts[owner].column(name)
            if measure.agg == "sum":
                variable["role"] = "measure"
                self._sums[measure.name] = (owner, name)
            # A column that the project also sums over all its rows is no stock.
            if measure.agg == "sum" and not measure.non_additive_dimension:
                self._flows.add((owner, name))
                variable.pop("additive_over_time", None)
            elif measure.non_additive_dimension and (owner, name) not in self._flows:
                variable["additive_over_time"] = False

    def _add_ratios(self) -> None:
        """A ratio that is also stored as a column makes that an indicator."""
        metrics = {metric.name: metric for metric in self._manifest.metrics.values()}

        def summed(part: Input | None) -> tuple[str, str] | None:
            metric = metrics.get(part.name) if part and not part.filter else None
            if not metric or metric.filter or metric.type != "simple":
                return None
            measure = metric.type_params.measure or Input(name=metric.name)
            return None if measure.filter else self._sums.get(measure.name)

        for metric in metrics.values():
            if metric.type != "ratio":
                continue
            above, below = summed(metric.type_params.numerator), summed(metric.type_params.denominator)
            if above and below and above[0] == below[0] and not metric.filter:
                draft = self._drafts[above[0]]
                if folded(metric.name) in {folded(name) for name in draft.columns if name not in (above[1], below[1])}:
                    parts = {"role": "indicator", "numerator": above[1], "denominator": below[1], "is_guess": True}
                    draft.column(metric.name).update(parts)

    def _add_key(self, owner: str, columns: Sequence[Any], rank: int, origin: str = "") -> bool:
        if names := self._columns(owner, columns):
            self._keys[id(self._drafts[owner])].append(_Key(rank, names, origin))
        return bool(names)

    def _set_keys(self, draft: TableDraft) -> None:
        """The grain is the key that is stated most firmly, and of those one that allows no NULL."""

        def order(key: _Key) -> tuple[int, bool, int]:
            return key.rank, any(draft.column(name).get("nullable", True) for name in key.columns), len(key.columns)

        if not (keys := sorted(self._keys[id(draft)], key=order)):
            return
        draft.grain = keys[0].columns
        if keys[0].rank == _BY_LENIENT_TEST:
            draft.guessed["grain"] = _LENIENT
        for key in keys[1:]:
            if key.rank != _BY_LENIENT_TEST:
                draft.add_key(key.columns)
            elif key.columns not in (draft.grain, *draft.keys):
                self.left_out.append((key.origin, "a further key must hold in every row"))

    def _add_link(
        self, owner: str, columns: Sequence[Any], parent: str | None, keys: Sequence[Any], *, is_firm: bool = True
    ) -> bool:
        if parent not in self._drafts:
            return False
        own, named = self._columns(owner, columns), self._columns(parent, keys)
        if not own or len(own) != len(named):
            return False
        draft, part = self._drafts[owner], f"references.{own[0]}"
        if not is_firm and draft.refers(own[0]):
            return False
        if part in draft.guessed and len(own) == 1:
            del draft.guessed[part], draft.references[own[0]]
        draft.add_link(own, self._drafts[parent], named)
        if not is_firm:
            draft.guessed[part] = _LENIENT
        return True

    def _columns(self, owner: str, given: Sequence[Any]) -> tuple[str, ...]:
        """Nothing, if one of them is an expression."""
        if not all(isinstance(it, str) and re.fullmatch(r'[^\W\d]\w*|"[^"]+"|`[^`]+`', it.strip()) for it in given):
            return ()
        return tuple(self._drafts[owner].spelled(_unquoted(it)) for it in given)

    def _named(self, text: str, among: Iterable[str]) -> str | None:
        """The node behind ref(...), source(...) or a relation's name."""
        candidates = [node_id for node_id in among if node_id in self._drafts]
        if call := re.search(r"\b(ref|source)\s*\(([^()]*)\)", text):
            names = tuple(re.findall(r"""(?:^|,)\s*['"]([^'"]+)['"]""", call[2]))
            if call[1] == "source":
                return self._called.get(names)
            # Only the dependencies tell the versions of a model apart.
            meant = [candidate for candidate in candidates if names and candidate.split(".")[2:3] == [names[-1]]]
            return meant[0] if len(meant) == 1 else self._called.get(names[-1:])
        names = tuple(folded(_unquoted(part)) for part in text.split("."))
        table = self._by_table.get(".".join(names)) or self._by_table.get(".".join(names[-2:]))
        return next((node_id for node_id, draft in self._drafts.items() if draft is table), None)


def _home_database(nodes: Iterable[Node]) -> str:
    """That of the profile's target, whose tables are named without it. dbt gives it to every test."""
    own = [node for node in nodes if node.resource_type != "source"]
    tests = [node for node in own if node.resource_type == "test" and node.database]
    return next((name for name, _ in Counter(folded(node.database or "") for node in tests or own).most_common(1)), "")


def _unquoted_value(value: object) -> object:
    """With `quote: false`, text is SQL. None if that is more than a whole number."""
    if isinstance(value, str):
        return int(value) if re.fullmatch(r"-?\d{1,18}", value) else None
    return value


def _column(element: Element) -> str:
    return element.expr or element.name


def _unquoted(name: str) -> str:
    return name.strip().strip('"`')


def _is_number(value: object) -> bool:
    return type(value) is int or (type(value) is float and math.isfinite(value))
