"""The Python API: one catalog, judged by the query rules of the installed plugins."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import copy
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

from attrs import evolve

from invar_core import Context, Kernel, Report, UsageError
from invar_semantic.acknowledgements import with_acknowledgements
from invar_semantic.catalog.loading import cached_catalog, load_catalog
from invar_semantic.catalog.model import Catalog
from invar_semantic.catalog.settings import query_settings
from invar_semantic.catalog.severities import unknown_codes
from invar_semantic.gate import Gate
from invar_semantic.metrics.checking import check_metrics
from invar_semantic.metrics.compiling import with_metrics_named
from invar_semantic.plan.lowering import dialect_named
from invar_semantic.requests.checking import check_request
from invar_semantic.requests.model import QueryRequest, read_request
from invar_semantic.rules.declaring import PACKS
from invar_semantic.rules.remedies import with_repairs_shown
from invar_semantic.slices import context_slice
from invar_sql import Backend, load_backend

if TYPE_CHECKING:
    from invar_semantic.probes.session import Session

Pack = Literal["core", "standard", "regulated"]

_TOOLS = ("invar_query_context", "invar_query_run", "invar_query_validate")
_WORTH_CACHING = 50_000  # bytes; a smaller catalog loads quickly, and leaves no folder behind


class SemanticKernel:
    """Make it once and keep it. `host` is the project whose settings, plugins and acknowledgements apply.

    With a `database`, as a URL, the engine prepares each query and probes look at the data.
    """

    def __init__(
        self,
        catalog: Catalog,
        host: Kernel,
        *,
        pack: Pack | None = None,
        strict: bool = False,
        database: str | Backend | None = None,
    ) -> None:
        if pack and pack not in PACKS:
            raise UsageError(f"There is no pack {pack!r}.", f"Use one of: {', '.join(PACKS)}.", code="invalid_value")
        policy = evolve(catalog.rules, pack=pack or catalog.rules.pack, strict=strict or catalog.rules.strict)
        self.catalog = catalog if policy == catalog.rules else evolve(catalog, rules=policy)
        self._host = host
        context = Context(kernel=host, base=host.root)
        self._dialect = query_settings(context).dialect or catalog.dialect
        self._context = context
        self.backend = _backend(host, database) if isinstance(database, str) else database
        self.session: Session | None = None
        rules = context.collect("invar_rules").values()
        if mistake := next(unknown_codes(catalog, rules), None):
            raise UsageError(f"The catalog's {mistake.text}", mistake.next_step, code="bad_manifest")
        self._gate = Gate(self.catalog, rules)

    @classmethod
    def from_file(
        cls,
        path: str | PathLike[str],
        *,
        root: str | PathLike[str] | None = None,
        pack: Pack | None = None,
        strict: bool = False,
        database: str | None = None,
    ) -> Self:
        """`root` defaults to the project that holds the file, else to the file's folder. Raises `UsageError`."""
        file = Path(path)
        is_large = file.is_file() and file.stat().st_size > _WORTH_CACHING
        host = Kernel(root or _project_of(file.resolve()))
        catalog = (
            cached_catalog(file, str(path), Context(kernel=host, base=host.root)) if is_large else load_catalog(file)
        )
        return cls(catalog, host, pack=pack, strict=strict, database=database)

    @classmethod
    def from_database(
        cls, database: str, *, root: str | PathLike[str] = ".", pack: Pack | None = None, strict: bool = False
    ) -> Self:
        """With a catalog that is drafted in memory from the database's schema, as it is now."""
        from invar_semantic.catalog.in_memory import drafted_catalog

        host = Kernel(root)
        backend = _backend(host, database)
        catalog = drafted_catalog(backend, Context(kernel=host, base=host.root))
        return cls(catalog, host, pack=pack, strict=strict, database=backend)

    @contextmanager
    def connected(self, *, probe_timeout: float | None = None, context: Context | None = None) -> Iterator[Self]:
        """A kernel that asks one snapshot about all its queries. Otherwise each query has a snapshot of its own."""
        if not self.backend or self.session is not None:
            yield self
            return
        from invar_semantic.probes.session import Session

        seconds = probe_timeout or query_settings(self._context).probe_timeout
        with Session(self.backend, self.catalog, context or self._context, seconds) as session:
            kernel = copy(self)
            kernel.session, kernel._gate = session, self._gate.asking(session)
            yield kernel

    def get_available_tools(self) -> list[dict[str, Any]]:
        """The query tools, each with its `name`, `description`, `input_schema`, `output_schema` and `effect`."""
        return [tool for tool in self._host.get_available_tools() if tool["name"] in _TOOLS]

    def get_context_slice(self, data_product_id: str | None = None, include: Iterable[str] = ()) -> dict[str, Any]:
        """JSON data, with one key for each part in `include`."""
        return context_slice(self.catalog, data_product_id, include)

    def validate_query(self, request: QueryRequest | Mapping[str, Any]) -> Report:
        """Takes a remediation's `params["request"]` too. A malformed request raises `UsageError`."""
        checked = read_request(request)
        meant = with_metrics_named(checked, self.catalog)
        check = check_metrics if meant.metrics else check_request
        with self.connected() as kernel:
            return self._settled(check(meant, self.catalog, kernel._gate), checked)

    def validate_sql(
        self, sql: str, dialect: str | None = None, *, subject: str = "query", grain: Sequence[str] = ()
    ) -> Report:
        """`grain` declares that the query builds a table with one row for each value of these columns."""
        with self.connected() as kernel:
            report = kernel._gate.check(sql, self._dialect_for(dialect), subject=subject, grain=grain)
        return self._settled(with_repairs_shown(report), sql)

    def _dialect_for(self, given: str | None) -> str | None:
        if not self.backend:
            return given or self._dialect
        if given and type(dialect_named(given)) is not type(dialect_named(self.backend.dialect)):
            message = f"The query is in the dialect {given}, and the database speaks {self.backend.dialect}."
            raise UsageError(message, "Leave out the dialect, or the database.", code="invalid_value")
        return self.backend.dialect

    def _settled(self, report: Report, query: str | QueryRequest) -> Report:
        report = with_acknowledgements(report, query, self._host.root)
        return report.with_host_problems(self._host.registry.failures, ())


def _backend(host: Kernel, url: str) -> Backend:
    """The program names it, and no tool's caller, so it may be anywhere. A path starts at the working folder."""
    return load_backend(Context(kernel=host, base=Path.cwd(), confined=False), url)


def _project_of(file: Path) -> Path:
    marks = ("invar.toml", "pyproject.toml", ".git")
    return next((folder for folder in file.parents if any((folder / mark).exists() for mark in marks)), file.parent)
