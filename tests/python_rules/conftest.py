from textwrap import dedent

import pytest

from invar_python.settings import GuardSettings
from invar_python.static.scanning.analysis import analyse
from invar_python_rules.plugin import invar_rules


@pytest.fixture(scope="session")
def messages():
    """What one rule says of a snippet."""
    rules = {rule.name: rule for rule in invar_rules()}

    def run(name, source, path="core/a.py", **settings):
        checks = [(name, rules[name].check, rules[name].traits["zones"])]
        surroundings = {"module": path[:-3].replace("/", "."), "links": {}}
        settings = {"core_paths": ("core",), "shell_paths": ("shell",), **settings}
        analysis = analyse(path, dedent(source).encode(), surroundings, GuardSettings(**settings), checks)
        assert (analysis["problem"], analysis["crashes"]) == ("", {})
        return [finding[4] for finding in analysis["findings"]]

    return run
