"""The public module for the project's own tests: asking about them in an audit, and running them in a worker."""

from typing import TYPE_CHECKING

from invar_core import lazy_exports

if TYPE_CHECKING:
    from invar_python.confinement.ownership import belongs_to_tests
    from invar_python.suite.asking import Suite
    from invar_python.suite.requests import Recording, TestOutcome, TestResult, TestSelection
    from invar_python.suite.running import Collection, SuiteFailure, results_of, with_collection
else:
    __getattr__ = lazy_exports(
        "invar_python",
        {
            "suite.asking": ["Suite"],
            "suite.requests": ["Recording", "TestOutcome", "TestResult", "TestSelection"],
            "suite.running": ["Collection", "SuiteFailure", "results_of", "with_collection"],
            "confinement.ownership": ["belongs_to_tests"],
        },
    )

__all__ = [
    "Collection",
    "Recording",
    "Suite",
    "SuiteFailure",
    "TestOutcome",
    "TestResult",
    "TestSelection",
    "belongs_to_tests",
    "results_of",
    "with_collection",
]
