"""From SQL text to a plan."""

from typing import Any

from invar_semantic.catalog.model import Catalog
from invar_semantic.plan.model import Plan


class Planner:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog

    def plan(self, sql: str, dialect: str | None, request: Any) -> Plan:
        return Plan(catalog=self._catalog, sql=sql, dialect=dialect, request=request, doubts=("SQL is not followed",))
