"""What coding agents are told about data."""


def text() -> str:
    return """## Data

- `invar invariants` runs SELECTs for rows that should not exist. Work on data is done only when it exits with 0.
- Repair the rows, and the code that wrote them. Never loosen or remove an invariant to get a pass.
- To add one to `invariants.yaml`, select the bad rows, not their count. `invar invariants suggest` proposes some.
"""
