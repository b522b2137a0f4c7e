"""The arguments of the `guard` operation."""

from attrs import frozen, validators

from invar_core import parameter


@frozen(kw_only=True)
class GuardRequest:
    path: tuple[str, ...] = parameter(
        "Files or folders to check. The whole project by default.", default=(), positional=True, locates_project=True
    )
    changed: bool = parameter(
        "Check only what has changed since the last commit, and what imports it; or everything, which is the default.",
        default=False,
        flags=("--changed/--all",),
    )
    static: bool = parameter("Apply the rules only, and run no code.", default=False)
    strict: bool = parameter("Fail on warnings too.", default=False)
    contracts_only: bool = parameter(
        "Check only that contracts are present and well formed, and run no code.",
        default=False,
        flags=("-c", "--contracts-only"),
    )
    suggest: bool = parameter("Also suggest patterns. A suggestion never fails the run.", default=False)
    verbose: bool = parameter("List every check and finding, and what the baseline hides.", default=False)
    update_baseline: bool = parameter(
        "Accept today's findings, so that only new ones fail.", default=False, people_only=True
    )
    base: str | None = parameter(
        "Also fail if a check of any part is weaker than at this git ref, such as HEAD or main.", default=None
    )
    audits: tuple[str, ...] = parameter("The audits to run.", default=(), flags_from="invar_audits")
    fix: bool = parameter(
        "Edit the files: add repaired functions' counterexamples as doctests, and make the rules' safe fixes.",
        default=False,
    )
    preview: bool = parameter("Show what --fix would change, as a diff, and change nothing.", default=False)
    deep: bool = parameter("Search with ten times the budget.", default=False)
    jobs: int | None = parameter(
        "How many workers to use. One for each core by default.",
        default=None,
        validator=validators.optional(validators.ge(1)),
    )
    shard: str | None = parameter("Do only share I of N, given as I/N. `invar merge` joins the shares.", default=None)
    seed: int = parameter("The same seed gives the same verdicts.", default=0)
    no_cache: bool = parameter("Neither read nor write the cache.", default=False)

    @property
    def skipped_by(self) -> str:
        """The flag that keeps code from running, if any."""
        return "--contracts-only" if self.contracts_only else "--static" if self.static else ""

    @property
    def category(self) -> str | None:
        """The only rules to apply, if not all."""
        return "contracts" if self.contracts_only else None
