"""`invar query catalog init` and `invar query catalog import`."""

import os
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from attrs import frozen

from invar_core import Context, OperationError, UsageError, locked, parameter, write_atomically
from invar_semantic.catalog.dbt_manifest import Built, dialect_of, read_built, read_manifest
from invar_semantic.catalog.dbt_metrics import SemanticLayer
from invar_semantic.catalog.drafts import TableDraft, complete, render
from invar_semantic.catalog.from_dbt import DbtProject
from invar_semantic.catalog.live import read_drafts
from invar_semantic.catalog.loading import catalog_path
from invar_sql import load_backend

_CATALOG_HELP = "The new file. Default: the settings, then catalog.yaml."


@frozen
class InitRequest:
    database: str | None = parameter(
        "A URL, such as sqlite:///app.db. Default: the settings, then DATABASE_URL.", default=None
    )
    catalog: str | None = parameter(_CATALOG_HELP, default=None)


@frozen
class ImportRequest:
    manifest: str = parameter("dbt's target/manifest.json.", positional=True)
    catalog: str | None = parameter(_CATALOG_HELP, default=None)


@frozen
class Drafted:
    file: str
    data_products: int
    guesses: int
    notes: tuple[str, ...] = ()


def init(request: InitRequest, context: Context) -> Drafted:
    path = _free_path(context, request.catalog)
    backend = load_backend(context, request.database)
    complete(drafts := read_drafts(backend))
    return _write(drafts, render(drafts, backend.dialect), path, context)


def import_manifest(request: ImportRequest, context: Context) -> Drafted:
    path, source = _free_path(context, request.catalog), context.path(request.manifest)
    manifest = read_manifest(source)
    beside = context.path(str(source.with_name("catalog.json")))
    project = DbtProject(manifest, read_built(beside) if beside.is_file() else Built())
    notes = []
    if not beside.is_file():
        notes.append("It has only the columns that the project names. For all, run `dbt docs generate` first.")
    if not (dialect := dialect_of(manifest)) and (adapter := manifest.metadata.adapter_type):
        notes.append(f"The adapter {adapter!r} is not a known dialect. Set `dialect` to the nearest one.")
    layer = SemanticLayer(manifest, project.drafts_by_node, dialect)
    complete(drafts := project.drafts)
    sections = layer.sections()
    if manifest.metrics:
        notes.append(f"Metrics: {len(sections.get('metrics', ()))} of {len(manifest.metrics)}.")
    by_reason = defaultdict(list)
    for name, reason in dict.fromkeys((*layer.left_out, *project.left_out)):
        by_reason[reason].append(name)
    notes += (f"Left out {', '.join(names)}: {reason.rstrip('.')}." for reason, names in by_reason.items())
    return _write(drafts, render(drafts, dialect, sections), path, context, notes)


def show(drafted: Drafted) -> str:
    summary = f"Wrote {drafted.file}. Data products: {drafted.data_products}. Guesses: {drafted.guesses}."
    return "\n".join([summary, *drafted.notes, "Next: `invar query catalog check` lists the guesses to confirm."])


def _free_path(context: Context, given: str | None) -> Path:
    path = context.path(str(catalog_path(context, given)))
    if os.path.lexists(path):
        raise _exists(context.relative(path))
    return path


def _exists(name: str) -> UsageError:
    return UsageError(f"{name} exists, and was left as it is.", "Name a new file with --catalog.", code="file_exists")


def _write(drafts: Sequence[TableDraft], text: str, path: Path, context: Context, notes: Sequence[str] = ()) -> Drafted:
    if not drafts:
        raise OperationError("There are no tables, so nothing was written.", "Check the source.", code="no_tables")
    name = context.relative(path)
    with locked(path):
        if os.path.lexists(path):  # it appeared while the source was being read
            raise _exists(name)
        write_atomically(path, text)
    guesses = sum(
        bool(draft.doubts) + len(draft.guessed) + sum("is_guess" in it for it in draft.columns.values())
        for draft in drafts
    )
    return Drafted(name, len(drafts), guesses, tuple(notes))
