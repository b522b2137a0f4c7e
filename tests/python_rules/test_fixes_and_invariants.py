import pytest

from invar_dev import TemporaryProject

ESCAPE = "# @invar:allow dead_param: see #12"
FIXED = {
    "    spare = [\n        0, (-1, 'a'),\n    ]\n": "",
    "    spare: dict[str, int] = {}\n": "",
    f"    {ESCAPE}\n": "",
    f"    n += 1  {ESCAPE}\n": "    n += 1\n",
    f"    n += 1  {ESCAPE}  # noqa: E501\n": "    n += 1  # noqa: E501\n",
    f"    n += 1  # noqa: E501  {ESCAPE}\n": "    n += 1  # noqa: E501\n",
    "    # @invar:allow dead_param: stale  # @invar:allow dead_assign: used\n    spare = 0\n": (
        "    # @invar:allow dead_assign: used\n    spare = 0\n"
    ),
}
LEFT = [
    "    spare = n + 1\n",
    "    spare = [next(n)]\n",
    "    spare = 0  # why\n",
    "    spare = 0; n += 1\n",
    "    if n:\n        spare = 0\n",
    "    spare = 0\n    'not a docstring'\n",
    "    limit = 3\n    n.query('a > @limit')\n",
    "    lock = n.take()\n    lock = 0\n",
    f"    {ESCAPE}\n    # and the reason goes on\n",
]


def test_only_what_is_safe_is_fixed():
    cases = [*FIXED.items(), *zip(LEFT, LEFT, strict=True)]
    whole = "def f(n):\n{}    return n\n".format
    with TemporaryProject({f"m{index}.py": whole(old) for index, (old, _) in enumerate(cases)}) as project:
        project.write({"invar.toml": '[guard]\nstyle_paths = ["."]'})
        report = project.invar("guard", "--static", "--fix", "--json").report
        found = [(project.root / f"m{index}.py").read_text() for index in range(len(cases))]
    assert found == [whole(new) for _, new in cases]
    assert len({each.location.file for each in report.issues if each.location}) == len(LEFT)
    assert not any("--fix" in step.description for each in report.issues for step in each.remediations)


@pytest.mark.parametrize("decorator", ["invar_runtime.invariant", "deal.inv", "icontract.invariant"])
def test_a_class_invariant_is_a_contract(messages, decorator):
    source = f"""
        import {decorator.partition(".")[0]}
        @{decorator}(lambda self: self.n >= 0)
        class Counter:
            def __init__(self): ...
            def add(self): ...
            @property
            def size(self): ...
            def undo(self): ...
            def _hidden(self): ...
            @staticmethod
            def helper(): ...
    """
    assert messages("missing_contract", source) == [f"Counter.{each} has no contract" for each in ("_hidden", "helper")]
    assert not messages("empty_contract", source)
    assert not messages("contract_quality_ratio", source.replace("@staticmethod", ""))
    always = source.replace("self.n >= 0", "True")
    assert messages("empty_contract", always) == ["this invariant of Counter is always true"]
