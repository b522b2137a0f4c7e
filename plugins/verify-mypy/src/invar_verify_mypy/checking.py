"""The job: run mypy, and give each selected file its verdict."""

import ast
import gc
import os
import re
import sys
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from mypy.defaults import RECURSION_LIMIT
from mypy.options import Options

from invar_core import Basis, Cache, Check, Issue, Location, Outcome, Remediation, Severity, code_fingerprint, digest
from invar_python import findings
from invar_verify_mypy.builds import Analysis, Message, Module, batches
from invar_verify_mypy.implicit import without_implicit_names
from invar_verify_mypy.planning import KIND
from invar_verify_mypy.predicates import CONTRACT_ATTRIBUTE
from invar_verify_mypy.settings import Settings, UnusableSettings
from invar_verify_mypy.storage import cache_folder
from invar_verify_mypy.unread import unread_code

_MISSING_MODULE = re.compile(r'module named "(\w+)')
_MISSING_ATTRIBUTE = re.compile(r'has no attribute "(\w+)"')
_ADVICE = {
    "no-untyped-def": "Annotate every parameter and the result.",
    CONTRACT_ATTRIBUTE.code: "Correct the name in the contract, or declare the attribute on its class.",
}


def run(payload: dict[str, Any]) -> Any:
    gc.freeze()  # mypy's own objects never become garbage
    sys.setrecursionlimit(RECURSION_LIMIT)
    config, selected = payload["config"], payload["selected"]
    modules = {path: Module(path, name or "__main__", root) for path, (name, root) in payload["modules"].items()}
    try:
        settings = Settings(config)
    except UnusableSettings as error:
        return findings(
            [Check(path, KIND, Outcome.UNCHECKED, detail=str(error)) for path in selected], repeatable=False
        )
    left_out = {path: why for path in selected if (why := settings.why_left_out(path, modules[path].name))}
    groups = batches([modules[path] for path in selected if path not in left_out], modules.values())
    analysis = _analysed(groups, settings, payload)
    checks = [Check(path, KIND, Outcome.SKIPPED, detail=why) for path, why in left_out.items()]
    annotated = set(payload["annotated"])
    demanded = annotated | set(filter(settings.asks_for, selected))
    checks += [
        Check(path, KIND, Outcome.UNCHECKED if path in demanded else Outcome.SKIPPED, detail=why)
        for path, why in analysis.refusals.items()
    ]
    issues = [Issue("settings_ignored", Severity.WARN, config, settings.complaints)] if settings.complaints else []
    own_names = {module.name.partition(".")[0] for module in modules.values()}
    memory = Cache(Path(payload["cache"], "unread") if payload["cache"] else None)
    for path, messages in analysis.messages.items():
        errors = without_implicit_names(path, messages)
        if not config:
            errors = [error for error in errors if _counts_by_default(error, path in annotated, own_names)]
        blocks = [path in demanded or _is_misspelt_contract(path, error) for error in errors]
        issues += [_issue(path, error, is_demanded=block) for error, block in zip(errors, blocks, strict=True)]
        if errors:
            outcome = Outcome.VIOLATED if any(blocks) else Outcome.WARNED
            checks.append(Check(path, KIND, outcome, detail=f"{len(errors)} type error(s)"))
        elif unread := _unread(path, settings.by_file[path], memory):
            detail = f"mypy found no error, but did not read {unread}"
            checks.append(Check(path, KIND, Outcome.SKIPPED, detail=detail))
        else:
            checks.append(Check(path, KIND, Outcome.HELD, Basis.OBSERVED, "mypy found no error"))
    read = {*analysis.inputs, *selected, *(f"{path}i" for path in selected), *_plugin_files(settings, modules)}
    return findings(checks, issues, repeatable=not analysis.refusals, read=read)


def _analysed(groups: list[list[Module]], settings: Settings, payload: dict[str, Any]) -> Analysis:
    analysis = Analysis(settings.options, payload["roots"], payload["unparsed"])
    with cache_folder(payload["cache"]) as folder, ExitStack() as cleanup:
        if folder is None and len(groups) > 1:
            folder = cleanup.enter_context(TemporaryDirectory())  # or every batch would analyse the standard library
        settings.options.cache_dir = folder or os.devnull
        for group in groups:
            analysis.check(group)
    return analysis


def _unread(path: str, options: Options, memory: Cache) -> str:
    """Remembered, or an edit of one file would have every file parsed again."""
    source = Path(path).read_bytes()
    facts = (options.check_untyped_defs, options.platform, options.python_version, options.always_true)
    key = digest(source, repr((*facts, options.always_false)), _own_code())
    if (unread := memory.get(path, key)) is None:
        memory.put(path, key, unread := unread_code(source, options))
    return str(unread)


@cache
def _own_code() -> str:
    return code_fingerprint(__name__)


def _plugin_files(settings: Settings, modules: dict[str, Module]) -> list[str]:
    places = {plugin.partition(":")[0] for plugin in settings.options.plugins}
    files = [Path(settings.config or "").parent / place for place in places if place.endswith(".py")]
    return [*map(str, files), *(path for path, module in modules.items() if module.name in places)]


def _counts_by_default(error: Message, needs_annotations: bool, own_names: set[str]) -> bool:
    if error["code"] == "import-not-found":
        missing = _MISSING_MODULE.search(error["message"])
        return missing is None or missing[1] in own_names
    return needs_annotations or error["code"] != "no-untyped-def"


def _is_misspelt_contract(path: str, error: Message) -> bool:
    """A contract asks to be checked even where types were not asked for.

    But if the file's other code knows the name, the attribute may be set where mypy cannot see it.
    """
    if error["code"] != CONTRACT_ATTRIBUTE.code or not (missing := _MISSING_ATTRIBUTE.search(error["message"])):
        return False
    nodes = list(ast.walk(ast.parse(Path(path).read_bytes())))
    in_lambdas = {inner for node in nodes if isinstance(node, ast.Lambda) for inner in ast.walk(node)}
    others = (node for node in nodes if node not in in_lambdas)
    return all(missing[1] != getattr(node, part, None) for node in others for part in ("attr", "arg", "value"))


def _issue(path: str, error: Message, *, is_demanded: bool) -> Issue:
    code = error["code"] or "misc"
    advice = _ADVICE.get(code, "Fix the code or its annotation.")
    line, column = error["line"], error["column"] + 1
    return Issue(
        "type_error",
        Severity.BLOCK if is_demanded else Severity.WARN,
        path,
        f"{error['message']} [{code}]",
        Location(path, line if line > 0 else None, column if line > 0 and column > 0 else None),
        {"mypy_code": code},
        (Remediation("FIX_TYPES", "\n".join(filter(None, [advice, error["hint"]]))),),
    )
