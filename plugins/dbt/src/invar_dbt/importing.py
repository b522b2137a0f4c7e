"""`invar dbt import`."""

import io
import os
import re
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from attrs import frozen
from ruamel.yaml import YAML
from ruamel.yaml.scalarstring import LiteralScalarString
from sqlglot import exp, parse_one
from sqlglot.errors import SqlglotError

from invar_core import Context, OperationError, UsageError, digest, locked, parameter, read_text, write_atomically
from invar_dbt.manifest import MANIFEST_HELP, Config, Manifest, Node, load
from invar_dbt.statements import NeedsDbt, Statements
from invar_sql import Invariant

_STAMP = "# Written by `invar dbt import`, which replaces this file while it is unedited: "
_NEEDS_COMPILING = "only dbt can write its SQL, so run `dbt compile` and import again"
_CLOCK = re.compile(r"run_started_at|modules\.datetime")


@frozen
class ImportRequest:
    manifest: str | None = parameter(MANIFEST_HELP, default=None, positional=True)
    file: str = parameter("The manifest of invariants to write.", default="invariants.yaml")


@frozen
class LeftOut:
    name: str
    reason: str


@frozen
class Imported:
    file: str
    imported: int
    tests: int
    left_out: tuple[LeftOut, ...]


def import_tests(request: ImportRequest, context: Context) -> Imported:
    _, manifest = load(request.manifest, context)
    statements, entries, left_out = Statements(manifest), [], []
    tests = _named_tests(manifest)
    for name, test in tests.items():
        try:
            entries.append(_entry(name, test, statements))
        except NeedsDbt:
            left_out.append(LeftOut(name, _NEEDS_COMPILING))
        except ValueError as error:
            left_out.append(LeftOut(name, str(error)))
    left_out += _other_checks(manifest)
    if not entries:
        advice = " ".join(_listed(left_out)) or "Check that this is the project's manifest."
        raise OperationError("No test can be imported, so nothing was written.", advice, code="no_tests")
    path = context.path(request.file)
    _write(path, context.relative(path), _text(entries, left_out))
    return Imported(context.relative(path), len(entries), len(tests), tuple(left_out))


def render(result: Imported) -> str:
    summary = f"Wrote {result.file}, with {result.imported} of {result.tests} tests."
    file = "" if result.file == "invariants.yaml" else f" --file {result.file}"
    return "\n".join([summary, *_listed(result.left_out), f"Next: `invar invariants{file} --database URL`."])


def _named_tests(manifest: Manifest) -> dict[str, Node]:
    """Tests that differ only in their arguments may share a name. dbt's ids end in a hash of those."""
    namesakes = defaultdict(list)
    for node_id, node in sorted(manifest.nodes.items()):
        if node.resource_type == "test" and node.config.enabled:
            namesakes[node.name.casefold()].append((node_id.removeprefix("test."), node))
    return {node_id if len(tests) > 1 else node.name: node for tests in namesakes.values() for node_id, node in tests}


def _entry(name: str, test: Node, statements: Statements) -> dict[str, Any]:
    """Raises `ValueError` with the reason if no invariant would mean the same."""
    if _CLOCK.search(f"{test.raw_code} {test.test_metadata}"):
        raise ValueError("its SQL holds the time at which dbt compiled it")
    sql, thresholds = statements.of(test), _thresholds(test.config)
    if _reads_no_table(sql) or "run_query" in test.raw_code:
        raise ValueError("dbt works out its result while compiling, so the SQL would not follow the data")
    if test.config.limit is not None:
        sql = f"{sql.rstrip(';')}\nLIMIT {test.config.limit}"
    Invariant(name=name, sql=sql, **thresholds)
    description = " ".join((test.description or "").split()) or f"From {test.original_file_path or 'dbt'}."
    tags = {"tags": list(test.tags)} if test.tags else {}
    sql = sql.replace("\r\n", "\n")
    return {"name": name, "description": description, **thresholds, **tags, "sql": LiteralScalarString(f"{sql}\n")}


def _reads_no_table(sql: str) -> bool:
    try:
        query = parse_one(sql)
    except (SqlglotError, RecursionError):  # in an engine's own syntax
        return not re.search(r"(?i)\bfrom\b", sql)
    own = {common.alias.casefold() for common in query.find_all(exp.CTE)}
    return all(not table.db and table.name.casefold() in own for table in query.find_all(exp.Table))


def _thresholds(config: Config) -> dict[str, Any]:
    """dbt fails a test of severity `error` that meets `error_if`. Otherwise it warns if the test meets `warn_if`."""
    warn_if, error_if = config.warn_if.strip(), config.error_if.strip()
    if config.severity.lower() == "warn":
        keys = {"severity": "warn", "fail_if": warn_if}
    else:
        keys = {"fail_if": error_if} | ({"warn_if": warn_if} if warn_if != error_if else {})
    if "".join(config.fail_calc.lower().split()) != "count(*)":
        return keys | {"measure": config.fail_calc}
    if keys["fail_if"] == "!= 0" and "warn_if" not in keys:
        del keys["fail_if"]
    return keys


def _other_checks(manifest: Manifest) -> Iterator[LeftOut]:
    # A test that is disabled along with its model stays among the nodes.
    yield from (
        LeftOut(node.name, "it is disabled")
        for node in manifest.nodes.values()
        if node.resource_type == "test" and not node.config.enabled
    )
    for nodes in (manifest.disabled or {}).values():
        yield from (LeftOut(node.name, "it is disabled") for node in nodes if node.resource_type == "test")
    for unit_test in manifest.unit_tests.values():
        yield LeftOut(unit_test.name, "a unit test checks a model on made-up rows, and says nothing of the data")
    for source in manifest.sources.values():
        if any(
            isinstance(limit, dict) and limit.get("count") is not None for limit in (source.freshness or {}).values()
        ):
            yield LeftOut(f"the freshness of {source.label}", "it is not a test")


def _listed(left_out: Iterable[LeftOut]) -> list[str]:
    by_reason = defaultdict(list)
    for item in left_out:
        by_reason[item.reason].append(item.name)
    return [f"Left out {', '.join(names)}: {reason}." for reason, names in by_reason.items()]


def _text(entries: list[dict[str, Any]], left_out: list[LeftOut]) -> str:
    yaml = YAML()
    yaml.width = sys.maxsize
    yaml.dump({"version": 1, "invariants": entries}, text := io.StringIO())
    notes = ("".join(letter if letter.isprintable() else " " for letter in line) for line in _listed(left_out))
    return "".join(f"# {note}\n" for note in notes) + text.getvalue()


def _write(path: Path, name: str, body: str) -> None:
    with locked(path):
        if os.path.lexists(path):
            stamp, _, earlier = read_text(path).replace("\r\n", "\n").partition("\n")
            if stamp != _stamp(earlier):
                message = f"{name} has content that no import wrote, and was left as it is."
                raise UsageError(message, "Name another file with --file, or delete this one.", code="file_exists")
        write_atomically(path, f"{_stamp(body)}\n{body}")


def _stamp(body: str) -> str:
    return _STAMP + digest(body)[:16]
