"""dbt's semantic layer: its entities and dimensions go into the products, and its metrics into the catalog's.

The older YAML spec defines measures, which metrics name. In the newer one, a simple metric holds its own aggregation.
"""

import ast
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from sqlglot import Dialect, exp

from invar_core import UsageError, structure
from invar_semantic.catalog import dbt_manifest as dbt
from invar_semantic.catalog.drafts import TableDraft
from invar_semantic.catalog.model import Catalog, DataProduct, Dimension, Metric, Role, Variable
from invar_semantic.metrics.checking import metric_mistakes
from invar_semantic.metrics.definitions import read_expression
from invar_semantic.metrics.refusals import Unanswerable
from invar_semantic.metrics.spans import PERIODS

Entry = dict[str, Any]


class _LeftOut(Exception):
    """With the reason."""


class SemanticLayer:
    """Make it before the drafts are completed, and ask for `sections` after. `left_out` has each name and reason."""

    def __init__(self, manifest: dbt.Manifest, drafts: Mapping[str, TableDraft], dialect: str | None) -> None:
        self.left_out: list[tuple[str, str]] = []
        self._manifest, self._drafts, self._dialect = manifest, drafts, dialect
        self._metrics = {metric.name: metric for metric in manifest.metrics.values()}
        self._models = {model.name: model for model in manifest.semantic_models.values()}
        self._measures = {it.name: (model, it) for model in self._models.values() for it in model.measures}
        self._unused = dict.fromkeys(self._measures)
        self._owners: dict[str, TableDraft] = {}
        partitions = Counter(it.name for model in self._models.values() for it in model.dimensions if it.is_partition)
        for model in self._models.values():
            try:
                self._add_model(model, is_partitioned=any(partitions[it.name] > 1 for it in model.dimensions))
            except _LeftOut as reason:
                self.left_out.append((f"the semantic model {model.name}", str(reason)))
        for metric in self._metrics.values():
            if (how := metric.type_params.metric_aggregation_params) and how.semantic_model in self._owners:
                self._add_columns(self._owners[how.semantic_model], metric.type_params.expr or metric.name)
        self._calendar = self._find_calendar()

    def sections(self) -> Entry:
        """The catalog's `calendar` and `metrics`. Only a metric that compiles is kept."""
        entries: dict[str, Entry] = {}
        metrics: dict[str, Metric] = {}
        for name, metric in self._metrics.items():
            try:
                entry = _given({"description": " ".join((metric.description or "").split()), **self._entry(metric)})
                metrics[name], entries[name] = structure(entry, Metric), entry
            except (_LeftOut, UsageError) as reason:
                self.left_out.append((f"the metric {name}", str(reason)))
        calendar = self._calendar and f"{self._calendar[0].name}.{self._calendar[1]}"
        products = {draft.name: _product(draft) for draft in self._drafts.values()}
        catalog = Catalog(data_products=products, dialect=self._dialect, metrics=metrics, calendar=calendar)
        for mistake in metric_mistakes(catalog):
            del entries[name := str(mistake.place[-1])]
            self.left_out.append((f"the metric {name}", mistake.message))
        self.left_out += [(f"the measure {name}", "no imported metric uses it") for name in self._unused]
        self.left_out += [
            (f"the saved query {query.name}", "a catalog holds no requests")
            for query in self._manifest.saved_queries.values()
        ]
        return _given({"calendar": calendar, "metrics": entries}) if entries else {}

    def _add_model(self, model: dbt.SemanticModel, *, is_partitioned: bool) -> None:
        draft = next((self._drafts[node] for node in model.depends_on.nodes if node in self._drafts), None)
        if draft is None:
            raise _LeftOut("its model is not a table of this project")
        entities = {it.name: it.expr or it.name for it in model.entities}
        dimensions = {it.name: _dimension(it) for it in model.dimensions}
        for ours, theirs in ((entities, draft.entities), (dimensions, draft.dimensions)):
            if clash := next((name for name in ours if theirs.get(name, ours[name]) != ours[name]), None):
                raise _LeftOut(f"another semantic model of {draft.name} defines {clash} differently")
        self._owners[model.name] = draft
        draft.entities |= entities
        draft.dimensions |= dimensions
        if model.primary_entity:
            draft.entities.setdefault(model.primary_entity, None)
        for element in (*model.entities, *model.dimensions, *model.measures):
            self._add_columns(draft, element.expr or element.name)
        is_dated = is_partitioned or any(it.type_params and it.type_params.validity_params for it in model.dimensions)
        for entity in model.entities:
            if entity.type in ("primary", "unique", "natural"):
                self._add_key(draft, entity, model.name, is_dated=is_dated)

    def _add_key(self, draft: TableDraft, entity: dbt.Element, model: str, *, is_dated: bool) -> None:
        columns = self._columns(sql := entity.expr or entity.name)
        if is_dated or entity.type == "natural":
            draft.entities[entity.name] = None
            reason = "they also match on a partition or on a period of validity"
        elif [sql.strip().strip('"`')] != columns:
            reason = "the entity is an expression, so the gate cannot see that it is unique"
        else:
            draft.add_key(columns)
            return
        self.left_out.append((f"joins to {model} by {entity.name}", reason))

    def _add_columns(self, draft: TableDraft, sql: str) -> None:
        for column in self._columns(sql):
            draft.column(column)

    def _columns(self, sql: str) -> list[str]:
        """None of an expression that cannot be read. A metric that uses it is left out for that."""
        with suppress(Unanswerable):
            found = read_expression(sql, Catalog(data_products={}, dialect=self._dialect))
            return [column.name for column in found.find_all(exp.Column) if not column.table]
        return []

    def _find_calendar(self) -> tuple[TableDraft, str] | None:
        found = None
        for owner, node in self._manifest.nodes.items():
            spine = node.time_spine
            if owner not in self._drafts or not (spine or node.name == "metricflow_time_spine"):
                continue
            name = spine.standard_granularity_column if spine else "date_day"
            if not spine or (name in node.columns and node.columns[name].granularity == "day"):
                found = (self._drafts[owner], self._drafts[owner].spelled(name))
            for custom in spine.custom_granularities if spine else ():
                self.left_out.append((f"the granularity {custom.name}", f"periods are {', '.join(PERIODS)}"))
        if found:
            draft, column = found
            draft.grain, draft.time = (column,), column
            draft.column(column)["role"] = "dimension"
        return found

    def _entry(self, metric: dbt.Metric) -> Entry:
        given = metric.type_params
        if metric.type == "simple":
            return self._aggregate(metric)
        if metric.type == "cumulative":
            return self._cumulative(metric)
        if metric.type == "ratio" and given.numerator and given.denominator:
            parts = {"numerator": given.numerator, "denominator": given.denominator}
            if any(part.filter or part.offset_window or part.offset_to_grain for part in parts.values()):
                formula, inputs = " / ".join(parts), parts
            else:
                formula, inputs = " / ".join(self._word(part.name) for part in parts.values()), {}
        elif metric.type == "derived" and given.expr:
            formula, inputs = given.expr.strip(), {part.alias or part.name: part for part in given.metrics or ()}
        else:
            raise _LeftOut(f"a catalog has no {metric.type} metrics")
        used = {word: self._input(part) for word, part in inputs.items()}
        inputs_needed = {word: part for word, part in used.items() if part != {"metric": word}}
        return {"formula": formula, "inputs": inputs_needed, "filter": self._condition(metric.filter)}

    def _input(self, part: dbt.Input) -> Entry:
        offset = _span(part.offset_window, part.offset_to_grain)
        return _given({"metric": part.name, "filter": self._condition(part.filter), "offset": offset})

    def _cumulative(self, metric: dbt.Metric) -> Entry:
        given = metric.type_params
        how = given.cumulative_type_params or dbt.Accumulation()
        if given.measure or not how.metric:
            entry = self._aggregate(metric)
        elif (simple := self._metrics.get(how.metric.name)) and simple.type == "simple":
            entry = self._aggregate(simple, how.metric.filter, metric.filter)
        else:
            raise _LeftOut(f"it accumulates {how.metric.name}, which is not a simple metric")
        window = _span(how.window or given.window, how.grain_to_date or given.grain_to_date) or "all"
        return entry | {"cumulative": {"window": window, "period_value": how.period_agg or "first"}}

    def _aggregate(self, metric: dbt.Metric, *filters: dbt.Filters | None) -> Entry:
        given, use = metric.type_params, metric.type_params.measure
        how: dbt.Element | dbt.Aggregation | None
        if use and use.name in self._measures:
            model, how = self._measures[use.name]
            sql = how.expr or how.name
            self._unused.pop(use.name, None)
        elif (how := given.metric_aggregation_params) and how.semantic_model in self._models:
            model, sql = self._models[how.semantic_model], given.expr or metric.name
        else:
            raise _LeftOut("no semantic model has its measure")
        if model.name not in self._owners:
            raise _LeftOut(f"the semantic model {model.name} is left out")
        aggregation, parameters = how.agg, how.agg_params or dbt.Percentile()
        if aggregation == "sum_boolean":
            aggregation, sql = "sum", f"CASE WHEN {sql} THEN 1 ELSE 0 END"
        elif aggregation == "percentile" and parameters.use_discrete_percentile:
            aggregation = "discrete_percentile"
        if parameters.use_approximate_percentile:
            self.left_out.append((f"the approximation in {metric.name}", "a percentile is computed exactly"))
        stock = how.non_additive_dimension
        keep = "first" if stock and stock.window_choice == "min" else "last"
        return {
            "product": self._owners[model.name].name,
            "aggregation": aggregation,
            "sql": sql.strip(),
            "percentile": parameters.percentile if how.agg == "percentile" else None,
            "time": how.agg_time_dimension or (model.defaults and model.defaults.agg_time_dimension),
            "filter": self._condition(use.filter if use else None, metric.filter, *filters),
            "non_additive": stock and _given({"over": stock.name, "keep": keep, "per": list(stock.window_groupings)}),
            "default": (use or given).fill_nulls_with,
            "every_period": (use or given).join_to_timespine,
        }

    def _condition(self, *filters: dbt.Filters | None) -> str:
        templates = [it.where_sql_template for group in filters if group for it in group.where_filters]
        terms = [re.sub(r"\{\{([^{}]*)\}\}", lambda call: self._named(call[1]), it).strip() for it in templates]
        # A term may end in a comment.
        closed = (f"({term}\n)" if "--" in term else f"({term})" for term in terms)
        return terms[0] if len(terms) == 1 else " AND ".join(closed)

    def _named(self, call: str) -> str:
        try:
            return self._word("__".join(_path(ast.parse(call.strip(), mode="eval").body)))
        except (SyntaxError, ValueError, TypeError, RecursionError):
            raise _LeftOut(f"its filter has {call.strip()}, which is not a dimension or an entity") from None

    def _word(self, name: str) -> str:
        is_keyword = name.upper() in Dialect.get_or_raise(self._dialect).tokenizer_class.KEYWORDS
        return exp.to_identifier(name, quoted=is_keyword or None).sql(self._dialect)


def _path(call: ast.expr) -> Iterator[str]:
    """The steps that a call in a filter names. It is read, never run. Raises `ValueError` or `TypeError`."""
    match call:
        case ast.Call(func=ast.Attribute(value=inner, attr="grain"), args=[grain]):
            yield from (*_path(inner), ast.literal_eval(grain))
        case ast.Call(func=ast.Name(id="Dimension" | "Entity" | "TimeDimension" as kind)):
            names = ["name", *(["time_granularity_name"] if kind == "TimeDimension" else []), "entity_path"]
            given = dict(zip(names[: len(call.args)], map(ast.literal_eval, call.args), strict=True))
            for keyword in call.keywords:
                key = re.sub(r"^(time_dimension_|dimension_|entity_)(?=name$)", "", keyword.arg or "")
                given[key] = ast.literal_eval(keyword.value)
            if "name" not in given or given.keys() - names:
                raise ValueError(kind)
            yield from filter(None, (*given.get("entity_path", ()), given["name"], given.get("time_granularity_name")))
        case _:
            raise ValueError(call)


def _dimension(element: dbt.Element) -> Entry:
    period = element.type_params and element.type_params.time_granularity
    return _given(
        {
            "sql": element.expr.strip() if element.expr and element.expr != element.name else None,
            "period": period if period in PERIODS else None,
            "description": " ".join((element.description or "").split()),
        }
    )


def _span(window: dbt.Window | None, grain: str | None) -> str | None:
    return f"{window.count} {window.granularity}" if window else grain and f"start of {grain}"


def _given(entry: Entry) -> Entry:
    return {key: value for key, value in entry.items() if value or type(value) in (int, float)}


def _product(draft: TableDraft) -> DataProduct:
    """As much of it as a metric needs to compile."""
    return DataProduct(
        table=draft.table,
        grain=draft.grain,
        keys=tuple(draft.keys),
        time=draft.time,
        variables={name: Variable(role=Role(it["role"]), type=it.get("type")) for name, it in draft.columns.items()},
        entities=draft.entities,
        dimensions={name: Dimension(**it) for name, it in draft.dimensions.items()},
    )
