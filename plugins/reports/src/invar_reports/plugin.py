"""What the reports plugin gives."""

from collections.abc import Iterator

from invar_core import Reporter, hookimpl


@hookimpl
def invar_reporters() -> Iterator[Reporter]:
    yield Reporter(
        name="sarif",
        summary="SARIF 2.1.0 for code scanning.",
        render="invar_reports.sarif:render",
        suffixes=(".sarif",),
    )
    yield Reporter(name="junit", summary="JUnit XML.", render="invar_reports.junit:render", suffixes=(".xml",))
    yield Reporter(name="github", summary="GitHub Actions annotations.", render="invar_reports.github:render")
    yield Reporter(
        name="markdown",
        summary="A pull-request comment or a step summary.",
        render="invar_reports.markdown:render",
        suffixes=(".md", ".markdown"),
        appends_to="GITHUB_STEP_SUMMARY",
    )
    yield Reporter(
        name="html", summary="One self-contained page.", render="invar_reports.html:render", suffixes=(".html", ".htm")
    )
