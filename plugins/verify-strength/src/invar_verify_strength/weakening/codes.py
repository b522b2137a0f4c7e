"""The codes of the weakenings that are particular to Python."""

CONTRACT, DOCTEST, SKIP, ESCAPE = "contract_weakened", "doctest_weakened", "skip_added", "escape_added"
BASELINE = "baseline_grown"
