"""Moving the settings of `.invar/config.toml`, which nothing reads, to where they take effect."""

import tomllib
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import tomlkit
from attrs import fields_dict
from tomlkit.exceptions import TOMLKitError

from invar_core import UsageError, resolve, structure
from invar_init.additions import appended, in_line_endings_of
from invar_init.environment import read_toml, table_at
from invar_init.plan import Plan, refusal

OLD_SETTINGS = ".invar/config.toml"
_LEFTOVERS = (".invar/context.md", ".invar/project-additions.md", ".invar/examples", ".invar/feedback")


def migrate_settings(plan: Plan) -> None:
    if not plan.exists(OLD_SETTINGS):
        return
    source = ("tool", "invar") if table_at(read_toml(plan, OLD_SETTINGS), "tool", "invar") else ()
    in_pyproject = "invar" in table_at(read_toml(plan, "pyproject.toml"), "tool")
    use_pyproject = in_pyproject or (plan.exists("pyproject.toml") and not plan.exists("invar.toml"))
    name, prefix = ("pyproject.toml", ("tool", "invar")) if use_pyproject else ("invar.toml", ())
    expected = read_toml(plan, name)
    old: Any = tomlkit.parse(plan.read(OLD_SETTINGS).replace("\r\n", "\n"))
    for key in source:
        old = old[key]
    tables = {table: old[table] for table in list(old) if _keep_usable(plan, old, table, table_at(expected, *prefix))}
    if tables:
        text = plan.read(name)
        with suppress(TypeError, AttributeError):  # a key is no table, and then no edit below is right
            _merge(expected, prefix, {table: values.unwrap() for table, values in tables.items()})
        edited = next((edit for edit in _edits(text, prefix, tables) if _means(edit, expected)), None)
        if edited is None or edited == text:
            raise refusal(f"The settings of {OLD_SETTINGS} do not fit into {name}", "Move them by hand")
        if plan.exists(name):
            plan.back_up(name)
        plan.write(name, edited)
    plan.move_to_backup(OLD_SETTINGS)
    plan.migrations.append(f"move the settings of {OLD_SETTINGS} to {name} (backup: {plan.back_up(OLD_SETTINGS)})")


def note_leftovers(plan: Plan) -> None:
    if found := [name for name in _LEFTOVERS if plan.exists(name)]:
        plan.notes.append(f"Left in place, though Invar does not read them: {', '.join(found)}.")


def _keep_usable(plan: Plan, old: Any, table: str, current: dict[str, Any]) -> bool:
    """Drop the keys that are set already, or that would stop the command which reads them. True if any are left."""
    claimed = plan.context.collect("invar_settings")
    if table not in claimed or claimed[table].inside or not isinstance(old[table], dict):
        plan.notes.append(f"`{table}` stays in the backup of {OLD_SETTINGS}: no installed plugin reads such a table.")
        return False
    guests = [resolve(owner.model) for owner in claimed.values() if owner.inside == table]
    added = {key: model for model in guests for key in fields_dict(model)}
    for key, value in old[table].unwrap().items():
        if key in table_at(current, table):
            reason = "" if current[table][key] == value else "the project sets it to another value."
        elif key in claimed[table].reserved and key not in added:
            continue
        else:
            try:
                structure({key: value}, added.get(key) or resolve(claimed[table].model), where=table)
                continue
            except UsageError as error:
                reason = error.message
        del old[table][key]
        if reason:
            plan.notes.append(f"`{table}.{key}` stays in the backup of {OLD_SETTINGS}: {reason}")
    return bool(old[table].unwrap())


def _edits(text: str, prefix: tuple[str, ...], tables: dict[str, Any]) -> Iterator[str]:
    """Appending touches no byte, so it comes first. It is not valid where a table exists."""
    with suppress(TOMLKitError, ValueError, TypeError, AttributeError):
        yield appended(text, tomlkit.dumps(_merge(tomlkit.document(), prefix, tables)))
    with suppress(TOMLKitError, ValueError, TypeError, AttributeError):
        document = _merge(tomlkit.parse(text.replace("\r\n", "\n")), prefix, tables)
        yield in_line_endings_of(text, tomlkit.dumps(document))


def _merge(document: Any, prefix: tuple[str, ...], tables: dict[str, Any]) -> Any:
    place = document
    for key in prefix:
        if key not in place:
            place[key] = tomlkit.table(is_super_table=True) if isinstance(document, tomlkit.TOMLDocument) else {}
        place = place[key]
    for table, values in tables.items():
        if table in place:
            place[table].update(values)
        else:
            place[table] = values
    return document


def _means(text: str, expected: dict[str, Any]) -> bool:
    try:
        return tomllib.loads(text) == expected
    except tomllib.TOMLDecodeError:
        return False
