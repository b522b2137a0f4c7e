"""Why a metric has no SQL."""

from invar_core import Issue
from invar_semantic.requests.selections import refusal


class Unanswerable(Exception):
    def __init__(self, issue: Issue) -> None:
        super().__init__(issue.message)
        self.issue = issue


def invalid(message: str, advice: str = "Correct its entry in the catalog.") -> Unanswerable:
    return Unanswerable(refusal("INVALID_METRIC", message, advice))
