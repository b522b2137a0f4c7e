"""`invar invariants suggest`. What it prints is a manifest."""

import io
import json
import sys
from typing import Any

from attrs import evolve, frozen
from ruamel.yaml import YAML

from invar_core import Context, InvarError, Outcome, Status, parameter
from invar_sql.backend import QueryFailed
from invar_sql.checking import check_invariants
from invar_sql.command import DATABASE_HELP
from invar_sql.databases import load_backend
from invar_sql.invariant import Invariant
from invar_sql.proposals import propose
from invar_sql.settings import InvariantSettings

_TODAY = {Outcome.HELD: "Holds today", Outcome.VIOLATED: "VIOLATED today", Outcome.UNCHECKED: "Not checked"}


@frozen
class SuggestRequest:
    database: str | None = parameter(DATABASE_HELP, default=None)


@frozen
class Suggestion:
    """`invariant` is an entry for the manifest, and `outcome` is what it gives today."""

    invariant: dict[str, Any]
    reason: str
    outcome: Outcome
    detail: str


@frozen
class Suggestions:
    suggestions: tuple[Suggestion, ...]

    @property
    def exit_code(self) -> int:
        is_incomplete = any(suggestion.outcome == Outcome.UNCHECKED for suggestion in self.suggestions)
        return (Status.INCOMPLETE if is_incomplete else Status.PASSED).exit_code


def suggest(request: SuggestRequest, context: Context) -> Suggestions:
    settings = context.settings("invariants", InvariantSettings)
    backend = load_backend(context, request.database)
    try:
        with backend.snapshot() as snapshot:
            tables = snapshot.tables()
    except QueryFailed as error:
        advice = "Check the database's URL, and that the database is there."
        raise InvarError(backend.url.redact(str(error)), advice, code="database_unreachable") from None
    proposals = list(
        {invariant.name.casefold(): (invariant, why) for invariant, why in propose(tables, backend.dialect)}.values()
    )
    if not proposals:
        return Suggestions(())
    invariants = [
        evolve(invariant, timeout=settings.timeout, max_rows=0, mask=settings.mask) for invariant, _ in proposals
    ]
    checks = check_invariants(invariants, backend, context).checks
    return Suggestions(
        tuple(
            Suggestion(_entry(invariant), reason, check.outcome, check.detail)
            for (invariant, reason), check in zip(proposals, checks, strict=True)
        )
    )


def render(output: Suggestions) -> str:
    if not output.suggestions:
        return "# The schema implies no invariant that its constraints leave open.\ninvariants: []"
    yaml = YAML(typ="safe", pure=True)
    yaml.default_flow_style, yaml.width, yaml.representer.sort_base_mapping_type_on_output = None, sys.maxsize, False
    lines = ["# Guesses from the schema. Keep those that are meant to be true, in invariants.yaml.", "invariants:"]
    for suggestion in output.suggestions:
        # Quoted, so that a name in an engine's message cannot end the comment.
        detail = suggestion.detail if suggestion.detail.isprintable() else json.dumps(suggestion.detail)
        today = _TODAY[suggestion.outcome] + (f" ({detail})" if detail else "")
        lines += ["", f"  # {today}. Suggested because {suggestion.reason}."]
        # A mapping that holds no list would be put on one line.
        yaml.dump([suggestion.invariant | {"tags": ["suggested"]}], text := io.StringIO())
        lines += [f"  {line}" for line in text.getvalue().splitlines()]
    return "\n".join(lines)


def _entry(invariant: Invariant) -> dict[str, Any]:
    form = invariant.short_form
    if form is None:
        return {"name": invariant.name, "description": invariant.description, "sql": invariant.sql}
    columns = list(form.columns)
    link = {"column": columns, "to": form.to, "field": list(form.fields)}
    return {"name": invariant.name, "table": form.table, form.kind: link if form.to else columns}
