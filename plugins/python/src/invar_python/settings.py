"""`[tool.invar.guard]`. Other plugins add keys of their own to it."""

from typing import Any, Literal, Self

from attrs import evolve, field, frozen, validators

from invar_core import Context

Level = Literal["off", "info", "warning", "warn", "error", "block"]

_IO_MODULES = ("os", "sys", "socket", "requests", "urllib", "subprocess", "shutil", "io", "pathlib")
# How the keys start that say where the zones are, or what their rules demand.
_ABOUT_ZONES = (
    *("core_", "shell_", "require_", "strict_pure", "forbidden_imports", "purity_"),
    *("max_file_lines", "max_function_lines", "size_warning_threshold", "entry_"),
)


def _seconds(default: float) -> Any:
    return field(default=default, validator=validators.gt(0))


def _optional_limit() -> Any:
    return field(default=None, validator=validators.optional(validators.ge(1)))


def _count(default: int) -> Any:
    return field(default=default, validator=validators.ge(0))


def _share(default: float) -> Any:
    return field(default=default, validator=[validators.ge(0), validators.le(1)])


@frozen(kw_only=True)
class Exemption:
    """`[tool.invar.exempt.RULE]`. The `reason` is for readers."""

    patterns: tuple[str, ...] = ()
    reason: str = ""


Exemptions = dict[str, Exemption]


@frozen(kw_only=True)
class RuleExclusion:
    pattern: str
    rules: tuple[str, ...] = ("*",)


@frozen(kw_only=True)
class GuardSettings:
    core_paths: tuple[str, ...] = ()
    shell_paths: tuple[str, ...] = ()
    core_patterns: tuple[str, ...] = ()
    shell_patterns: tuple[str, ...] = ()
    style_paths: tuple[str, ...] = ()
    exclude_paths: tuple[str, ...] | None = None

    max_file_lines: int | None = _optional_limit()
    max_function_lines: int | None = _optional_limit()
    forbidden_imports: tuple[str, ...] = _IO_MODULES
    require_contracts: bool = True
    require_doctests: bool = True
    strict_pure: bool = True
    purity_pure: tuple[str, ...] = ()
    purity_impure: tuple[str, ...] = ()
    rule_exclusions: tuple[RuleExclusion, ...] = ()
    severity_overrides: dict[str, Level] = field(factory=dict, hash=False)
    rule_options: dict[str, dict[str, Any]] = field(factory=dict, hash=False)

    verify_shell: bool = False
    setup: str = ""
    allow_effects: tuple[Literal["files", "network", "processes", "native"], ...] = ()
    kernel_confinement: bool = True
    skip_verifiers: tuple[str, ...] = ()
    max_examples: int = field(default=100, validator=validators.ge(1))
    max_paths: int = field(default=60, validator=validators.ge(1))
    timeout_import: float = _seconds(10)
    timeout_call: float = _seconds(2)
    timeout_doctest: float = _seconds(60)
    timeout_test: float = _seconds(10)
    timeout_suite: float = _seconds(60)
    timeout_hypothesis: float = _seconds(300)
    timeout_crosshair: float = _seconds(300)
    timeout_crosshair_per_condition: float = _seconds(30)

    size_warning_threshold: float = _share(0.8)
    entry_max_lines: int = _count(15)
    entry_point_thresholds: dict[str, int] = field(factory=lambda: {"mcp_tool": 35}, hash=False)
    shell_max_branches: int = _count(3)
    shell_complexity_debt_limit: int = _count(5)
    pattern_min_confidence: Literal["low", "medium", "high"] = "medium"
    pattern_priorities: tuple[Literal["P0", "P1"], ...] = ("P0",)
    pattern_exclude: tuple[str, ...] = ()
    escape_suppressible_per_file: int = _count(3)
    escape_suppressible_per_project: int = _count(10)
    escape_expensive_per_file: int = _count(2)
    escape_expensive_per_project: int = _count(5)
    escape_budget_limit: int = _count(15)
    escape_warning_threshold: float = _share(0.8)
    escape_exempt_limit: int = _count(20)
    escape_exempt_warning: int = _count(15)
    escape_exempt_patterns: Any = field(default=(), hash=False)  # a table by rule, or a list for every rule

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> Self:
        """The inverse of `to_plain`, for a worker. The values were checked on loading, so it spares cattrs."""
        values: dict[str, Any] = {
            key: tuple(value) if isinstance(value, list) else value for key, value in data.items()
        }
        exclusions = (RuleExclusion(pattern=e["pattern"], rules=tuple(e["rules"])) for e in data["rule_exclusions"])
        values["rule_exclusions"] = tuple(exclusions)
        return cls(**values)


def guard_settings(context: Context) -> GuardSettings:
    """As for invar-tools, a table that configures the zones need not place them: each then has its usual folders."""
    settings = context.settings("guard", GuardSettings)
    written = context.kernel.settings.tables.get("guard", {})
    if not any(key.startswith(_ABOUT_ZONES) for key in written):
        return settings
    defaults: dict[str, Any] = {
        f"{zone}_paths": (f"src/{zone}", zone)
        for zone in ("core", "shell")
        if f"{zone}_paths" not in written and f"{zone}_patterns" not in written
    }
    return evolve(settings, **defaults)
