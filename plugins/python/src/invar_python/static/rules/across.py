"""Running the project-wide rules. Their findings join each file's own, and are reported in the same way."""

import json
from collections.abc import Iterable, Mapping

from invar_core import Rule, describe_exception, resolve
from invar_python.static.facts import Analysis, Placed
from invar_python.static.linking.codebase import Codebase, Reference
from invar_python.static.rules.authoring import ACROSS, Finding
from invar_python.static.syntax.symbols import Symbol


def with_project_findings(
    analyses: Mapping[str, Analysis], codebase: Codebase, rules: Iterable[Rule]
) -> dict[str, Analysis]:
    joined = dict(analyses)
    selected = set(codebase.selected)
    for rule in (rule for rule in rules if ACROSS in rule.traits and selected):
        zones = rule.traits.get("zones")
        try:
            for path, placed in (_placed(rule.name, finding) for finding in resolve(rule.traits[ACROSS])(codebase)):
                if path in selected and (not zones or joined[path]["zone"] in zones):
                    joined[path] = {**joined[path], "findings": [*joined[path]["findings"], placed]}
        except (Exception, SystemExit) as error:
            if getattr(error, "code", None) == "interrupted":
                raise
            for path in selected:
                crashes = {**joined[path]["crashes"], rule.name: describe_exception(error)}
                joined[path] = {**joined[path], "crashes": crashes}
    return joined


def _placed(rule: str, finding: Finding) -> tuple[str, Placed]:
    if not (isinstance(finding, Finding) and isinstance(at := finding.at, Symbol | Reference)):
        raise TypeError(f"it gave {finding!r}, not a Finding at a Symbol or a Reference")
    evidence = json.loads(json.dumps(dict(finding.evidence), allow_nan=False))
    symbol = at.name if isinstance(at, Symbol) else at.holder
    return at.path, Placed(rule, symbol, at.line, at.column + 1, str(finding.message), str(finding.next_step), evidence)
