"""Which rules the settings leave on, where, and at what severity."""

from collections.abc import Callable, Iterable

from attrs import evolve

from invar_core import Context, Rule, Severity, UsageError, nearest
from invar_python.settings import GuardSettings
from invar_python.static.files.paths import matches
from invar_python.static.files.zones import Zone, zone_by_path
from invar_python.static.rules.authoring import DOMAIN, PATTERNS, STYLE

# The rules of invar-tools. A table that was written for it loads, whichever of them are installed.
_COMPATIBLE_NAMES = """
    file_size file_size_warning function_size missing_contract empty_contract semantic_tautology partial_contract
    redundant_type_contract param_mismatch postcondition_scope_error must_use_ignored skip_without_reason
    contract_quality_ratio missing_doctest forbidden_import internal_import impure_call mock_leak dead_assign dead_param
    dead_export test_only_export stub_body wiring_gap shell_result entry_point_too_thick shell_pure_logic
    shell_too_complex shell_complexity_debt review_suggested duplicate_escape_reason escape_hatch_non_suppressible
    escape_hatch_file_limit escape_hatch_project_limit escape_hatch_budget escape_hatch_combination pattern_newtype
    pattern_validation pattern_nonempty pattern_literal pattern_exhaustive pattern_smart_constructor
    pattern_structured_error
"""
_LIMITS = {"file_size": "max_file_lines", "file_size_warning": "max_file_lines", "function_size": "max_function_lines"}


def rule_name(written: str) -> str:
    return written.strip().lower().replace("-", "_")


def known_rules(context: Context) -> frozenset[str]:
    return frozenset([*map(rule_name, context.rules(DOMAIN)), *_COMPATIBLE_NAMES.split()])


def require_known(context: Context, key: str, name: str) -> None:
    known = known_rules(context)
    # A plugin that failed to load may be the rule's owner, and the report names that plugin.
    if rule_name(name) not in known and not context.kernel.registry.failures:
        where = context.kernel.settings.path_of(key)
        advice = f"{nearest(name, sorted(known))} `invar rules` lists them.".strip()
        raise UsageError(f"{where}: there is no rule named {name!r}.", advice, code="bad_settings")


def active_rules(context: Context, settings: GuardSettings, *, suggest: bool = False) -> dict[str, Rule]:
    rules: dict[str, Rule] = context.rules(DOMAIN)
    named = [("severity_overrides", name) for name in settings.severity_overrides]
    named += [
        ("rule_exclusions", name) for exclusion in settings.rule_exclusions for name in exclusion.rules if name != "*"
    ]
    for key, name in named:
        require_known(context, f"guard.{key}", name)
    overrides = {rule_name(name): level for name, level in settings.severity_overrides.items()}
    levels = {name: overrides.get(rule_name(name), rule.severity) for name, rule in rules.items()}
    for name in [name for name, level in levels.items() if rules[name].category == PATTERNS and level != "off"]:
        levels[name] = Severity.INFO if suggest else "off"
    return {name: evolve(rules[name], severity=Severity(level)) for name, level in levels.items() if level != "off"}


def style_rules_off(rules: Iterable[Rule], settings: GuardSettings) -> Callable[[str], frozenset[str]]:
    """For a path, the rules of style that nobody asked for there.

    They are asked for in the core, the shell and `style_paths`. A limit or a severity asks for its rule everywhere.
    """
    asked = {rule_name(name) for name, level in settings.severity_overrides.items() if level != "off"}
    asked |= {name for name, key in _LIMITS.items() if getattr(settings, key)}
    unasked = frozenset(rule_name(rule.name) for rule in rules if rule.traits.get(STYLE)) - asked

    def off_in(path: str) -> frozenset[str]:
        is_listed = any(matches(path, pattern, anchored=True) for pattern in settings.style_paths)
        return frozenset() if is_listed or zone_by_path(path, settings) in (Zone.CORE, Zone.SHELL) else unasked

    return off_in
