"""The catalog against which a dbt project's own models are judged.

catalog.json may be missing, or older than the models, so columns are also read from the compiled SQL, parents first:
a model has the columns that it selects, and a table whose columns are not all known has those that are read from it.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from graphlib import CycleError, TopologicalSorter
from os import PathLike
from pathlib import Path

from attrs import define, field
from ruamel.yaml import YAML
from sqlglot import exp, parse_one
from sqlglot.errors import SqlglotError
from sqlglot.optimizer.scope import Scope, traverse_scope

from invar_core import UsageError
from invar_semantic.catalog.dbt_manifest import Built, dialect_of, read_built, read_manifest
from invar_semantic.catalog.drafts import TableDraft, complete, render
from invar_semantic.catalog.from_dbt import DbtProject
from invar_semantic.catalog.guesses import without_guesses
from invar_semantic.catalog.loading import review
from invar_semantic.catalog.model import Catalog
from invar_semantic.catalog.names import folded


def catalog_of_dbt_models(manifest: str | PathLike[str]) -> tuple[Catalog, dict[str, str]]:
    """What the project declares, with nothing guessed, and the name of each node's product. Raises `UsageError`.

    A model that declares no key is a view. An ephemeral one is a table, named as the CTE that dbt makes of it.
    """
    found, beside = read_manifest(Path(manifest)), Path(manifest).with_name("catalog.json")
    project = DbtProject(found, read_built(beside) if beside.is_file() else Built(), with_ephemeral=True)
    drafts, dialect, nodes = project.drafts_by_node, dialect_of(found), found.nodes
    try:
        order = list(TopologicalSorter({name: node.depends_on.nodes for name, node in nodes.items()}).static_order())
    except CycleError:
        raise UsageError("The models depend on each other in a circle.", "Run `dbt compile`.") from None
    columns = _Columns(project.drafts)
    for node_id in filter(drafts.__contains__, order):
        node, draft = nodes.get(node_id), drafts[node_id]
        if not node or node.resource_type != "model" or node.language != "sql" or not node.compiled_code:
            continue
        with suppress(SqlglotError, RecursionError):  # the gate says so when it comes to this model
            columns.learn(draft, parse_one(node.compiled_code, dialect))
        # An incremental model holds more than its SELECT gives.
        if (not draft.grain or "grain" in draft.guessed) and node.config.materialized != "incremental":
            draft.sql = node.compiled_code.strip()
    complete(project.drafts)
    catalog, mistakes = review(YAML(typ="safe", pure=True).load(render(project.drafts, dialect)))
    if catalog is None:
        raise UsageError(f"The project gives no catalog: {mistakes[0].text}", "Correct that in the dbt project.")
    return without_guesses(catalog), {node_id: draft.name for node_id, draft in drafts.items()}


@define
class _Outputs:
    """`open_tables` may give further columns."""

    names: list[str] = field(factory=list)
    open_tables: list[TableDraft] = field(factory=list)
    is_known: bool = True


class _Columns:
    def __init__(self, tables: Sequence[TableDraft]) -> None:
        self._tables = {folded(table.table): table for table in tables}
        self._passed_on: dict[int, list[TableDraft]] = {}

    def learn(self, model: TableDraft, query: exp.Expr) -> None:
        outputs: dict[int, _Outputs] = {}
        result = _Outputs(is_known=False)
        for scope in traverse_scope(query):
            sources = {
                folded(alias): outputs.get(id(source), _Outputs(is_known=False))
                if isinstance(source, Scope)
                else _stored(source, self._tables)
                for alias, (_, source) in scope.selected_sources.items()
            }
            self._add_read_columns(scope, sources)
            if isinstance(scope.expression, exp.SetOperation):
                result = outputs.get(id(scope.set_operation_scopes[0]), _Outputs(is_known=False))
            else:
                result = _selected(scope, sources)
            result = outputs[id(scope)] = _Outputs(list(scope.outer_columns)) if scope.outer_columns else result
        names = list(dict.fromkeys(map(model.spelled, result.names)))
        model.all_columns = result.is_known and not result.open_tables and len(names) == len(model.columns)
        model.columns = {name: model.columns[name] for name in (*names, *model.columns)}
        self._passed_on[id(model)] = result.open_tables

    def _add_read_columns(self, scope: Scope, sources: dict[str, _Outputs]) -> None:
        for column in _own_columns(scope):
            meant = [sources.get(folded(column.table), _Outputs(is_known=False))] if column.table else sources.values()
            if all(it.is_known and folded(column.name) not in map(folded, it.names) for it in meant):
                waiting = [table for it in meant for table in it.open_tables]
                while len(waiting) == 1:
                    waiting[0].spelled(column.name)
                    waiting = self._passed_on.get(id(waiting[0]), [])


def _own_columns(scope: Scope) -> Iterator[exp.Column]:
    """Without those of its subqueries, and those that may mean another of its outputs."""
    select = scope.expression
    if not isinstance(select, exp.Select):
        return
    aliases = {folded(output.alias): output for output in select.expressions if output.alias}
    for column in scope.columns:
        alias = None if column.table else aliases.get(folded(column.name))
        if column.parent_select is select and (alias is None or column.find_ancestor(exp.Alias) is alias):
            yield column


def _stored(node: exp.Table, tables: dict[str, TableDraft]) -> _Outputs:
    for start in range(len(node.parts)):
        name = folded(".".join(part.name for part in node.parts[start:]))
        if table := tables.get(name):
            return _Outputs(list(table.columns), [] if table.all_columns else [table])
    return _Outputs(is_known=False)


def _selected(scope: Scope, sources: dict[str, _Outputs]) -> _Outputs:
    if not isinstance(scope.expression, exp.Select):
        return _Outputs(is_known=False)
    result = _Outputs()
    for output in scope.expression.expressions:
        if not isinstance(star := output.this if isinstance(output, exp.Column) else output, exp.Star):
            result.names += filter(None, [output.output_name])
            result.is_known &= bool(output.output_name)
            continue
        table = folded(output.text("table"))
        left_out = {folded(column.name) for column in star.args.get("except_") or ()}
        for source in [sources.get(table, _Outputs(is_known=False))] if table else sources.values():
            result.names += [name for name in source.names if folded(name) not in left_out]
            result.open_tables += source.open_tables
            result.is_known &= source.is_known and not star.args.get("rename")
    return result
