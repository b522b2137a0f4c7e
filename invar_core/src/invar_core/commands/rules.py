"""`invar rules`."""

from textwrap import indent

from attrs import frozen

from invar_core.context import Context
from invar_core.descriptors import Rule
from invar_core.errors import OperationError, UsageError, nearest
from invar_core.parameters import parameter
from invar_core.vocabulary import Severity


@frozen
class RulesRequest:
    name: str | None = parameter("Explain this rule in full.", default=None, positional=True, names_from="invar_rules")
    category: str | None = parameter("List only this category.", default=None, flags=("-c", "--category"))


@frozen
class RuleEntry:
    name: str
    severity: Severity
    category: str
    domain: str
    detects: str
    cannot_detect: tuple[str, ...]
    hint: str
    reason: str
    bad: str
    good: str


@frozen
class Rules:
    rules: tuple[RuleEntry, ...]


def run(request: RulesRequest, context: Context) -> Rules:
    known: dict[str, Rule] = context.collect("invar_rules")
    rules = sorted(known.values(), key=lambda rule: (rule.domain, rule.category, rule.name))
    if request.name is not None:
        rules = [rule for rule in rules if rule.name.lower() == request.name.lower().replace("-", "_")]
        if not rules:
            advice = nearest(request.name, known, count=3) or "`invar rules` lists them."
            raise OperationError(f"There is no rule named {request.name!r}.", advice, code="unknown_rule")
    if request.category is not None:
        categories = sorted({rule.category for rule in known.values()})
        if request.category.lower() not in categories:
            raise UsageError(f"There is no category {request.category!r}.", f"Choose from: {', '.join(categories)}.")
        rules = [rule for rule in rules if rule.category == request.category.lower()]
    return Rules(tuple(map(_entry, rules)))


def _entry(rule: Rule) -> RuleEntry:
    where = (rule.name, rule.severity, rule.category, rule.domain)
    return RuleEntry(*where, rule.summary, rule.cannot_detect, rule.next_step, rule.reason, rule.bad, rule.good)


def render(output: Rules) -> str:
    if len(output.rules) == 1:
        return _explained(output.rules[0])
    if not output.rules:
        return "No installed plugin gives rules."
    names = max(len(rule.name) for rule in output.rules)
    categories = max(len(rule.category) for rule in output.rules)
    return "\n".join(
        f"{rule.name:<{names}}  {rule.severity:<5}  {rule.category:<{categories}}  {rule.detects}"
        for rule in output.rules
    )


def _explained(rule: RuleEntry) -> str:
    parts = [f"{rule.name} ({rule.severity}, {rule.category})\n{rule.detects}"]
    for title, text in (
        ("Why", rule.reason),
        ("Bad", rule.bad),
        ("Good", rule.good),
        ("Next step", rule.hint),
        ("Cannot detect", "\n".join(rule.cannot_detect)),
    ):
        if text:
            parts.append(f"{title}:\n{indent(text.strip(chr(10)), '    ')}")
    return "\n\n".join(parts)
