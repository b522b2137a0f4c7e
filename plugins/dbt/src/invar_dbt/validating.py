"""`invar dbt validate`: each model's SQL goes through the query gate, with its grain declared.

A model is judged on the keys that its parents declare, and on the SQL of those that declare none.
"""

from collections.abc import Sequence

from attrs import evolve, frozen
from sqlglot import exp, parse_one
from sqlglot.errors import SqlglotError

from invar_core import (
    Check,
    Context,
    Issue,
    Location,
    Outcome,
    Remediation,
    Report,
    Severity,
    UsageError,
    nearest,
    parameter,
)
from invar_dbt.manifest import MANIFEST_HELP, Manifest, Node, load
from invar_semantic import Catalog, SemanticKernel, catalog_of_dbt_models

KIND = "model"
_GRAIN_BROKEN = "GRAIN_BROKEN"
_BEST_FIRST = (Outcome.HELD, Outcome.UNCHECKED, Outcome.VIOLATED)
_ADDS_ROWS = (exp.Join, exp.Lateral, exp.SetOperation, exp.UDTF, exp.Explode, exp.GenerateSeries, exp.Pivot)
_DECLARE_KEY = "If the data allows only one such row, give that parent a `unique` test on the columns that say so."
# There is no catalog file to correct. Where one of these keeps a grain from being judged, the check says so.
_ABOUT_THE_CATALOG = ("UNCONFIRMED_GUESS", "UNKNOWN_TABLE", "VIEW_NOT_FOLLOWED")
_Key = tuple[str, ...]


@frozen
class ValidateRequest:
    manifest: str | None = parameter(MANIFEST_HELP, default=None, positional=True)
    exclude: tuple[str, ...] = parameter("A model to skip. May be repeated.", default=())


def validate(request: ValidateRequest, context: Context) -> Report:
    path, manifest = load(request.manifest, context)
    models = {node_id: node for node_id, node in manifest.nodes.items() if node.resource_type == "model"}
    names = [name for node in models.values() for name in (node.name, node.label)]
    if unknown := next((name for name in request.exclude if name not in names), None):
        raise UsageError(f"There is no model {unknown!r}.", nearest(unknown, names) or "Correct --exclude.")
    if not any(node.compiled_code for node in models.values()):
        raise UsageError(f"{context.relative(path)} has no compiled model.", "Run `dbt compile`.", code="bad_manifest")
    judge, reports = _Judge(manifest, *catalog_of_dbt_models(path), context=context), []
    for done, (node_id, node) in enumerate(sorted(models.items())):
        context.progress(done, len(models), node.label)
        is_excluded = node.name in request.exclude or node.label in request.exclude
        report = _only(node, Outcome.SKIPPED, "it is excluded") if is_excluded else judge.report(node_id, node)
        files = (folder / node.original_file_path for folder in (path.parent.parent, context.base))
        place = next((Location(context.relative(file)) for file in files if file.is_file()), None)
        reports.append(evolve(report, issues=tuple(evolve(issue, location=place) for issue in report.issues)))
    return Report.combine(reports)


class _Judge:
    def __init__(self, manifest: Manifest, catalog: Catalog, products: dict[str, str], *, context: Context) -> None:
        self._manifest, self._dialect = manifest, catalog.dialect
        self._kernel = SemanticKernel(catalog, context.kernel)
        self._keys = {node_id: catalog.data_products[name].unique_keys for node_id, name in products.items()}

    def report(self, node_id: str, model: Node) -> Report:
        keys = self._keys.get(node_id, ())
        unread = Outcome.UNCHECKED if keys else Outcome.SKIPPED
        if model.language != "sql":
            return _only(model, unread, f"it is a {model.language.title()} model, which has no SQL to read")
        if not (sql := _own_sql(model)):
            return _only(model, unread, "it is not compiled; run `dbt compile` on the whole project")
        # One key that holds shows that no row is repeated. A second key is a claim about the data.
        tried = ((key, self._judged(sql, model, key)) for key in keys or [()])
        key, (check, issues) = min(tried, key=lambda trial: _BEST_FIRST.index(trial[1][0].outcome))
        blocks = {issue.code for issue in issues if issue.severity == Severity.BLOCK}
        if "INVALID_SQL" in blocks:  # warehouses have syntax that the parser lacks
            cause = next(issue.message for issue in issues if issue.code == "INVALID_SQL")
            return _only(model, unread, f"its SQL could not be read: {cause.splitlines()[0].rstrip('.')}")
        if not keys and not blocks:
            return _only(model, Outcome.SKIPPED, "it declares no grain")
        if check.outcome != Outcome.HELD and blocks <= {_GRAIN_BROKEN} and self._leaves_it_to_the_data(model, issues):
            others = [issue for issue in issues if issue.code != _GRAIN_BROKEN]
            return _only(
                model, Outcome.SKIPPED, "it repeats no row of its parent, and only data can show its grain", others
            )
        if check.outcome == Outcome.HELD:
            check = evolve(check, detail=f"one row for each {' and '.join(key)}")
            if model.config.materialized == "incremental":
                check = evolve(check, detail=f"{check.detail}, within one incremental run")
                issues += _across_runs(model, keys)
        return Report(checks=(check,), issues=tuple(issues))

    def _judged(self, sql: str, model: Node, key: _Key) -> tuple[Check, list[Issue]]:
        report = self._kernel.validate_sql(sql, subject=model.label, grain=key)
        issues = [_for_dbt(issue) for issue in report.issues if issue.code not in _ABOUT_THE_CATALOG]
        return evolve(report.checks[0], kind=KIND), issues

    def _leaves_it_to_the_data(self, model: Node, issues: list[Issue]) -> bool:
        """Whether it only passes rows on: those of a table with no known key, or those that a filter picks."""
        if any("missing" in issue.evidence for issue in issues if issue.code == _GRAIN_BROKEN):
            return False
        is_filtered, seen = False, set[str]()
        while len(parents := set(model.depends_on.nodes)) == 1 and not parents & seen:
            try:
                tree = parse_one(_own_sql(model), self._dialect)
            except (SqlglotError, RecursionError):
                return False
            if tree.find(*_ADDS_ROWS, exp.Group):
                return False
            is_filtered |= bool(tree.find(exp.Where, exp.Qualify))
            seen.add(parent_id := parents.pop())
            parent = self._manifest.nodes.get(parent_id)
            if self._keys.get(parent_id):
                return is_filtered
            if not parent or parent.resource_type != "model" or parent.language != "sql":
                return True
            model = parent
        return False


def _own_sql(model: Node) -> str:
    """Without the ephemeral models that dbt put in it. The catalog has those as tables, named as their CTEs."""
    sql = model.compiled_code or ""
    for number, inlined in enumerate(model.extra_ctes):
        sql = sql.replace(inlined.sql, f" __invar_unused_{number} as (select 1 as one)", 1) if inlined.sql else sql
    return sql.strip()


def _across_runs(model: Node, keys: tuple[_Key, ...]) -> list[Issue]:
    """A later run replaces a row only if it finds it by a part of the grain."""
    config = model.config
    given = config.unique_key or []
    matched = {str(name).strip(' "`').casefold() for name in (given.split(",") if isinstance(given, str) else given)}
    finds_it = matched and any(matched <= {name.casefold() for name in key} for key in keys)
    if config.incremental_strategy in ("insert_overwrite", "microbatch"):
        return []
    if finds_it and config.incremental_strategy != "append":
        return []
    message = f"{model.label} is incremental, and no `unique_key` within its grain replaces a row that comes again."
    step = Remediation("SET_UNIQUE_KEY", "Set `unique_key` to the grain, unless no row can come in two runs.")
    return [Issue("GRAIN_ACROSS_RUNS", Severity.WARN, model.label, message, remediations=(step,))]


def _for_dbt(issue: Issue) -> Issue:
    """A dbt project has tests where others have a catalog."""
    if issue.code == "UNKNOWN_GRAIN":
        return evolve(issue, remediations=(Remediation("DECLARE_KEY", "Give that table a `unique` test on its key."),))
    steps = (
        Remediation(step.action, _DECLARE_KEY) if step.action == "UPDATE_CATALOG" else step
        for step in issue.remediations
    )
    return evolve(issue, remediations=tuple(steps))


def _only(model: Node, outcome: Outcome, detail: str, issues: Sequence[Issue] = ()) -> Report:
    return Report(checks=(Check(model.label, KIND, outcome, detail=detail),), issues=tuple(issues))
