"""Writes docs/rules.md from the descriptors of the python rules."""

from itertools import groupby
from pathlib import Path

from invar_core import Severity
from invar_python_rules.plugin import invar_rules

PAGE = Path(__file__).parents[2] / "docs" / "rules.md"
COMMAND = "python tests/python_rules/rule_reference.py"
LEVELS = {Severity.BLOCK: "error", Severity.WARN: "warning", Severity.INFO: "info"}
INTRODUCTION = f"""\
# Rule reference

<!-- Generated from the rules by `{COMMAND}`. -->

`invar rules NAME` prints the same for one rule. [Zones, files and rules](zones.md) says how to change a severity or
leave a rule out.

The rules of the category `patterns` run only with `invar guard --suggest`. A suggestion is shown if its confidence is
at least `pattern_min_confidence` (`"medium"`), its priority is in `pattern_priorities` (`["P0"]`), and
`pattern_exclude` does not name it. The keys of `entry_point_thresholds` are decorators, such as `mcp_tool` or
`app_route`, and `shell_entry` for the comment.
"""


def zones(rule):
    listed = ", ".join(rule.traits.get("zones", ())) or "all"
    return f"{listed}; [style](zones.md#rules-of-style)" if rule.traits.get("style") else listed


def row(rule):
    fixable = "yes" if rule.traits.get("fix") else ""
    return f"| [{rule.name}](#{rule.name}) | {rule.category} | {LEVELS[rule.severity]} | {zones(rule)} | {fixable} |"


def section(rule):
    parts = [f"### {rule.name}", f"{rule.summary} {rule.reason}"]
    parts += ["Bad:", f"```python\n{rule.bad}```", "Good:", f"```python\n{rule.good}```"]
    parts += f"Next: {rule.next_step}".split("\n")
    if rule.cannot_detect:
        parts += ["It cannot detect:", "\n".join(f"- {each}" for each in rule.cannot_detect)]
    return "\n\n".join(parts)


def render():
    rules = sorted(invar_rules(), key=lambda rule: (rule.category, rule.name))
    head = ["| Rule | Category | Severity | Zones | [Fixable](fixing.md) |", "|---|---|---|---|---|"]
    parts = [INTRODUCTION.strip(), "\n".join([*head, *map(row, rules)])]
    for category, members in groupby(rules, lambda rule: rule.category):
        parts += [f"## {category.capitalize()}", *map(section, members)]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(render(), encoding="utf-8")
