"""Parsing one file, for its facts and for the findings of every rule. A warm run never imports this."""

import ast
import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from attrs import frozen

from invar_core import Rule, describe_exception, digest, from_plain, resolve
from invar_python.settings import GuardSettings
from invar_python.static.facts import MAX_FILE_BYTES, MAX_NESTING, Analysis, Surroundings, unanalysed
from invar_python.static.files.discovery import read_source
from invar_python.static.files.parsing import syntax_problem, text_of, undisturbed
from invar_python.static.rules.authoring import Finding
from invar_python.static.rules.edits import fix_as_evidence, position_in
from invar_python.static.syntax.extraction import facts_of, with_imports
from invar_python.static.syntax.markers import markers_of
from invar_python.static.syntax.module import Module
from invar_python.static.syntax.outline import outline_of

Checks = Sequence[tuple[str, Any, Sequence[str]]] | None
"""Each rule's name, its function or that function's address, and its zones.

None is for navigation, which needs none of the facts but the imports.
"""

_SPLIT = "Split it, or add it to exclude_paths"


@frozen(kw_only=True)
class AnalysisRequest:
    """`files` has each path's `Surroundings`, and `checks` is `Checks`. They stay JSON data, as in the cache."""

    root: str
    files: dict[str, Any]
    settings: dict[str, Any]
    checks: Any


def analyse_batch(payload: dict[str, Any]) -> dict[str, Analysis]:
    """A worker's job."""
    request = from_plain(payload, AnalysisRequest)
    settings = GuardSettings.from_data(request.settings)
    return dict(analyse_files(Path(request.root), request.files, settings, request.checks))


def analyse_files(
    root: Path, files: Mapping[str, Surroundings], settings: GuardSettings, checks: Checks
) -> Iterator[tuple[str, Analysis]]:
    for path, surroundings in files.items():
        try:
            data = read_source(f"{root}/{path}")
        except OSError as error:
            problem = f"{path} cannot be read: {error.strerror}. Fix that, or add it to exclude_paths"
            yield path, unanalysed("", surroundings, problem)
            continue
        with undisturbed():
            analysis = analyse(path, data, surroundings, settings, checks)
        yield path, analysis


def analyse(path: str, data: bytes, surroundings: Surroundings, settings: GuardSettings, checks: Checks) -> Analysis:
    analysis = unanalysed(digest(data), surroundings, "")
    if len(data) > MAX_FILE_BYTES:
        return {**analysis, "problem": f"{path} is larger than the limit of {MAX_FILE_BYTES >> 20} MiB. {_SPLIT}"}
    try:
        tree = ast.parse(data, path)
        module = Module(path, text_of(data), tree, settings, surroundings)
        analysis["facts"] = with_imports(analysis["facts"], module) if checks is None else facts_of(module)
        analysis["outline"] = outline_of(module)
        analysis["markers"] = markers_of(module)
    except (SyntaxError, ValueError) as error:
        return {**analysis, "problem": syntax_problem(path, error)}
    except (RecursionError, MemoryError):
        return {**analysis, "problem": f"{path} is nested past the limit of {MAX_NESTING} levels. {_SPLIT}"}
    analysis["zone"] = module.zone.value
    for name, target, zones in checks or ():
        if zones and module.zone not in zones:
            continue
        try:
            check = resolve(target)
            for finding in (resolve(check.check) if isinstance(check, Rule) else check)(module):
                analysis["findings"].append((name, *_placed(module, finding)))
        except (Exception, SystemExit) as error:
            analysis["crashes"][name] = describe_exception(error)
    return analysis


def _placed(module: Module, finding: Finding) -> tuple[str, int | None, int | None, str, str, dict[str, Any]]:
    if not isinstance(finding, Finding):
        raise TypeError(f"it gave {finding!r}, not a Finding")
    at, message, next_step = finding.at, str(finding.message), str(finding.next_step)
    evidence = json.loads(json.dumps(dict(finding.evidence), allow_nan=False)) if finding.evidence else {}
    if finding.fix:
        evidence |= fix_as_evidence(finding, module.lines)
    if not isinstance(at, ast.AST):
        if not (at is None or isinstance(at, int)):
            raise TypeError(f"it gave a Finding at {at!r}, not at a node or a line")
        return "", at, None, message, next_step, evidence
    line, column = getattr(at, "lineno", None), None
    if line:
        column = position_in(module.lines, line, getattr(at, "col_offset", 0))[1] + 1
    return module.symbol_at(at), line, column, message, next_step, evidence
