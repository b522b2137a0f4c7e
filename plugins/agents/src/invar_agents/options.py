"""What a command is to do, from its flags, the settings and `invarium.json`, in that order."""

from pathlib import Path
from typing import Any

import attrs
from attrs import frozen

from invar_agents.config import CONFIG_FILE, InvariumConfig, given_in
from invar_agents.documents import OUR_FOLDER
from invar_agents.hookspecs import Mode
from invar_agents.settings import AgentSettings
from invar_core import Context, UsageError, nearest


@frozen(kw_only=True)
class Options:
    """`only` is the NAME of a path given as FILE::NAME."""

    settings: AgentSettings
    path: Path
    only: str
    filter: str | None
    report_dir: Path
    trace_dir: Path
    mode: Mode = "live"


def resolve_options(context: Context, path: str | None = None, filter: str | None = None, **flags: Any) -> Options:
    settings = context.settings("agents", AgentSettings)
    config = _config_in(context.root, context)
    given, _, only = (path or "").partition("::")
    if given:
        place = context.path(given)
    elif default := settings.path or config.get("path"):
        place = context.path(str(context.root / default))
    else:
        place = context.base
    if (folder := place if place.is_dir() else place.parent) != context.root:
        nearer = _config_in(folder, context)
        config |= nearer
        if not given and not settings.path and "path" in nearer and (folder / nearer["path"]).exists():
            place = context.path(str(folder / nearer["path"]))
    inherited: dict[str, Any] = {
        key: config.get(key) for key in ("runs", "fail_on_regression") if getattr(settings, key) is None
    }
    return Options(
        settings=attrs.evolve(settings, **inherited | {key: flag for key, flag in flags.items() if flag is not None}),
        path=place,
        only=only,
        filter=config.get("filter_pattern") if filter is None else filter,
        report_dir=_report_dir(context, config),
        trace_dir=context.path(str(context.root / config.get("trace_dir", f"{OUR_FOLDER}/traces"))),
    )


def usual_report_dir(context: Context) -> Path:
    """As far as it can be told before the options are known to be right."""
    try:
        return _report_dir(context, given_in(context.root))
    except UsageError:
        return _report_dir(context, {})


def _report_dir(context: Context, config: dict[str, Any]) -> Path:
    return context.path(str(context.root / config.get("report_dir", f"{OUR_FOLDER}/reports")))


def _config_in(folder: Path, context: Context) -> dict[str, Any]:
    config = given_in(folder)
    known = attrs.fields_dict(InvariumConfig)
    file = context.relative(folder / CONFIG_FILE)
    for key in sorted(config.keys() - known.keys()):
        if key.strip().lower() in {*known, "filter"}:
            raise UsageError(f"{file}: {key!r} would have no effect.", f"Write {key.strip().lower()!r}.")
        context.warn(f"{file}: the key {key!r} is not read. {nearest(key, known)}".strip())
    return config
