"""The rules see through a decorator that a plugin describes, however the project reaches it."""

import pytest

from invar_core import hookimpl
from invar_dev import TemporaryProject
from invar_python import Decorator

TAX = """
{imports}
from invar_runtime import pre

@pre(lambda amount: amount >= 0)
@{decorator}
def tax(cents: int) -> int:
    return cents // 5
"""
OWN = {
    "invar.toml": '[guard]\nshell_paths = ["shop/shell"]',
    "shop/__init__.py": "",
    "shop/tools.py": "from acme.tracing import traced as logged\n\ndef timed(function):\n    return function\n",
}


class Describing:
    def __init__(self):
        self.decorators = []

    @hookimpl
    def invar_decorators(self):
        return self.decorators


def codes(project):
    return {issue.code for issue in project.invar("guard", "--static", "--json").report.issues}


@pytest.mark.parametrize(
    ("imports", "decorator", "name", "is_known"),
    [
        ("from acme.tracing import traced", "traced", "acme.tracing.traced", True),
        ("import acme.tracing as t", "t.traced(level=1)", "acme", True),
        ("from shop.tools import logged", "logged", "acme.tracing.traced", True),
        ("from .tools import timed", "timed", "shop.tools.timed", True),
        ("from acme import Tracer\ntracer = Tracer()", "tracer.span('a')", "acme.Tracer.span", True),
        ("from acme.tracing import traced_twice", "traced_twice", "acme.tracing.traced", False),
    ],
)
def test_a_wrapper_is_seen_through_even_after_a_cached_run(imports, decorator, name, is_known):
    plugin = Describing()
    files = {**OWN, "shop/tax.py": TAX.format(imports=imports, decorator=decorator)}
    with TemporaryProject(files, plugins=[plugin]) as project:
        assert "param_mismatch" not in codes(project)
        plugin.decorators = [Decorator(name=name, role="wrapper")]
        assert ("param_mismatch" in codes(project)) == is_known
        plugin.decorators = []
        assert "param_mismatch" not in codes(project)


@pytest.mark.parametrize(
    ("above", "name"),
    [
        ("from shop.tools import timed\n@timed", "shop.tools.timed"),
        ("import acme\ntracer = acme.Tracer()\n@tracer.span('a')", "acme.Tracer.span"),
    ],
)
def test_a_wrapper_registers_nothing(above, name):
    plugin = Describing()
    files = {**OWN, "shop/shell/jobs.py": f"{above}\ndef sweep() -> None:\n    print()\n"}
    with TemporaryProject(files, plugins=[plugin]) as project:
        assert "dead_export" not in codes(project)
        plugin.decorators = [Decorator(name=name, role="wrapper")]
        assert "dead_export" in codes(project)
