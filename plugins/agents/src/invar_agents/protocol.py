"""What coding agents are told about agent tests."""


def text() -> str:
    return """## Agent behaviour

- `invar agent test --fail-on-regression` repeats each `@agent_test`. Runs may cost money: narrow them with `-k`.
- On `agent_regressed`, read the traces and fix the agent. Exit 3 is no pass. Never rerun just to get a pass.
- Only a person records a baseline (`invar agent bless`). Never edit one, or loosen an assertion, to get a pass.
"""
