"""What the dbt plugin gives."""

from collections.abc import Iterator

from invar_core import Context, Effect, Operation, hookimpl


@hookimpl
def invar_operations() -> Iterator[Operation]:
    yield Operation(
        name="dbt import",
        summary="Write a dbt project's tests as invariants, and name what is left out.",
        run="invar_dbt.importing:import_tests",
        render="invar_dbt.importing:render",
        effect=Effect.WRITE,
        is_offered=False,
    )
    yield Operation(
        name="dbt validate",
        summary="Check that a dbt project's compiled models keep their declared grains. Run it after `dbt compile`.",
        run="invar_dbt.validating:validate",
        effect=Effect.READ,
        is_offered="invar_dbt.plugin:has_project",
    )


def has_project(context: Context) -> bool:
    return (context.root / "dbt_project.yml").is_file()
