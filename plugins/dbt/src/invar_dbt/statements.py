"""The SELECT of a dbt test.

dbt's own compiled code serves for any test. `dbt parse` leaves none, so the commonest tests are also written here.
"""

import re
from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any

from invar_dbt.manifest import GenericTest, Manifest, Node

_CALL = r"(ref|source)\s*\(([^()]*)\)"
_IN_BRACES = re.compile(rf"\{{\{{-?\s*{_CALL}\s*-?\}}\}}")
_SILENT = re.compile(r"(?s)\{#.*?#\}|\{\{-?\s*config\s*\((?:(?!\}\}).)*\)\s*-?\}\}")
_JINJA = re.compile(r"\{[{%#]")
_Arguments = Mapping[str, Any]


class NeedsDbt(Exception):
    """Only dbt can write the statement."""


def _not_null(table: str, given: _Arguments) -> str:
    return f"SELECT * FROM {table} WHERE {given['column_name']} IS NULL"


def _unique(table: str, given: _Arguments) -> str:
    column = given["column_name"]
    return (
        f"SELECT {column} AS unique_field, count(*) AS n_records FROM {table}\n"
        f"WHERE {column} IS NOT NULL GROUP BY {column} HAVING count(*) > 1"
    )


def _accepted_values(table: str, given: _Arguments) -> str:
    column = given["column_name"]
    values = ", ".join(f"'{value}'" if given.get("quote", True) else str(value) for value in given["values"])
    return (
        f"SELECT {column} AS value_field, count(*) AS n_records FROM {table}\n"
        f"WHERE ({column}) NOT IN ({values}) GROUP BY {column}"
    )


def _relationships(table: str, given: _Arguments) -> str:
    return (
        f"SELECT from_field FROM (SELECT {given['column_name']} AS from_field FROM {table}) AS child\n"
        f"LEFT JOIN (SELECT {given['field']} AS to_field FROM {given['to']}) AS parent ON from_field = to_field\n"
        "WHERE from_field IS NOT NULL AND to_field IS NULL"
    )


def _expression_is_true(table: str, given: _Arguments) -> str:
    condition = f"{given.get('column_name') or ''} {given['expression']}".strip()
    return f"SELECT * FROM {table} WHERE NOT ({condition}\n)"


def _unique_combination(table: str, given: _Arguments) -> str:
    if given.get("quote_columns"):
        raise NeedsDbt
    columns = ", ".join(given["combination_of_columns"])
    return f"SELECT {columns} FROM {table} GROUP BY {columns} HAVING count(*) > 1"


def _accepted_range(table: str, given: _Arguments) -> str:
    equal = "=" if given.get("inclusive", True) else ""
    bounds = ((">", given.get("min_value")), ("<", given.get("max_value")))
    outside = [f"NOT ({given['column_name']} {side}{equal} {bound})" for side, bound in bounds if bound is not None]
    if not outside:
        raise NeedsDbt
    return f"SELECT * FROM {table} WHERE {' OR '.join(outside)}"


# By package and name: what writes the test, and the arguments that it knows beside the model and the column.
_WRITERS: dict[tuple[str, str], tuple[Callable[[str, _Arguments], str], set[str]]] = {
    ("dbt", "not_null"): (_not_null, set()),
    ("dbt", "unique"): (_unique, set()),
    ("dbt", "accepted_values"): (_accepted_values, {"values", "quote"}),
    ("dbt", "relationships"): (_relationships, {"to", "field"}),
    ("dbt_utils", "expression_is_true"): (_expression_is_true, {"expression"}),
    ("dbt_utils", "unique_combination_of_columns"): (_unique_combination, {"combination_of_columns", "quote_columns"}),
    ("dbt_utils", "accepted_range"): (_accepted_range, {"min_value", "max_value", "inclusive"}),
}
# Compiled, these select only a NULL or a 1, which does not show which row is bad.
_BETTER_WRITTEN = ("not_null", "expression_is_true")


class Statements:
    def __init__(self, manifest: Manifest) -> None:
        self._manifest = manifest
        standard = ("dbt", "dbt_utils", f"dbt_{manifest.metadata.adapter_type}")
        macros = (macro for macro in manifest.macros.values() if macro.package_name not in standard)
        self._overridden = {macro.name.rpartition("__")[2] for macro in macros}
        # dbt gives a test the database of the profile's target.
        databases = Counter(node.database for node in manifest.nodes.values() if node.resource_type == "test")
        home = next((name for name, _ in databases.most_common(1)), None)
        self._home = re.compile(rf'(["`]?){re.escape(home)}\1\.(?=.+\.)') if home else None

    def of(self, test: Node) -> str:
        """Raises `NeedsDbt`."""
        compiled = (test.compiled_code or "").strip()
        if compiled and not (test.test_metadata and test.test_metadata.name in _BETTER_WRITTEN):
            return self._portable(compiled, test)
        try:
            written = self._generic(test, test.test_metadata) if test.test_metadata else self._singular(test)
        except NeedsDbt:
            if not compiled:
                raise
            written = compiled
        return self._portable(written, test)

    def _generic(self, test: Node, generic: GenericTest) -> str:
        write, known = _WRITERS.get((generic.namespace or "dbt", generic.name), (None, set()))
        given = dict(generic.kwargs)
        model = given.pop("model", "")
        is_overridden = {f"test_{generic.name}", "get_where_subquery"} & self._overridden
        # dbt evaluates an argument that has braces, or that is one of these calls.
        is_computed = re.search(r"""\{[{%#]|['"]\s*(env_var|var|doc)\s*\(""", str(given))
        if not write or is_overridden or is_computed or given.keys() - known - {"column_name"}:
            raise NeedsDbt
        table = self._relation(re.search(_CALL, str(model)), test)
        if where := test.config.where:
            table = f"(SELECT * FROM {table} WHERE {where}\n) AS dbt_subquery"
        if call := re.fullmatch(_CALL, str(given.get("to")).strip()):
            given["to"] = self._relation(call, test)
        try:
            return write(table, given)
        except (KeyError, TypeError):
            raise NeedsDbt from None

    def _singular(self, test: Node) -> str:
        sql = _IN_BRACES.sub(lambda call: self._relation(call, test), _SILENT.sub("", test.raw_code)).strip()
        if _JINJA.search(sql) or not sql:
            raise NeedsDbt
        return sql

    def _relation(self, call: re.Match[str] | None, test: Node) -> str:
        """The table behind ref(...) or source(...). An ephemeral model has none."""
        if not call or {"ref", "source"} & self._overridden:
            raise NeedsDbt
        names = re.findall(r"""(?:^|,)\s*['"]([^'"]+)['"]""", call[2])
        meant = [
            parent
            for parent in self._manifest.parents(test)
            if (names == [parent.source_name, parent.name] if call[1] == "source" else not parent.source_name)
            if names[-1:] == [parent.name]
        ]
        if len(meant) != 1 or not meant[0].relation_name:
            raise NeedsDbt
        return meant[0].relation_name

    def _portable(self, sql: str, test: Node) -> str:
        """Without the name of the target's database, so that it also runs on another, such as a branch."""
        waiting, tables = [test], set()
        for node in waiting:
            tables |= {parent.relation_name for parent in self._manifest.parents(node) if parent.relation_name}
            waiting += [it for it in self._manifest.parents(node) if not it.relation_name and it not in waiting]
        for table in sorted(tables):
            if self._home and (prefix := self._home.match(table)):
                sql = sql.replace(table, table[prefix.end() :])
        return sql
