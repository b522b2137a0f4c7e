from invar_house_rules import decorators

from invar_dev import TemporaryProject

FILES = {
    "core/tax.py": """
        from acme.tracing import traced
        from invar_runtime import pre

        @pre(lambda amount: amount >= 0)
        @traced
        def tax(cents: int) -> int:
            return cents // 5
    """,
    "shell/jobs.py": """
        from acme import jobs, tracing

        @tracing.traced(level="debug")
        def forgotten() -> None:
            print("never called")

        @jobs.nightly
        def sweep() -> None:
            print("one")
            print("two")
    """,
    "invar.toml": "[guard]\nentry_max_lines = 2",
}


def test_the_rules_see_through_the_wrapper_and_know_the_entry_point():
    with TemporaryProject(FILES, plugins=[decorators]) as project:
        issues = project.invar("guard", "--static", "--json").report.issues
    found = {(issue.code, issue.location.line) for issue in issues}
    assert found >= {("param_mismatch", 4), ("dead_export", 4), ("entry_point_too_thick", 8)}
    assert ("dead_export", 8) not in found
