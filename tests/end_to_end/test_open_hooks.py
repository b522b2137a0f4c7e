"""Neither the host nor a family base names a plugin, or a flag, key, layer or decorator that a plugin gives.

The names come from what is installed, so a new plugin is covered at once. A family's `uninstalled.py` alone may have
them: it says what to install when a project needs a plugin that is not there.
"""

import ast
import re

import pytest
from attrs import fields_dict

from invar_core import Kernel, resolve
from invar_core.weakening import KIND
from workspace import member_folders

BASES = ("invar-core", "invar-python", "invar-agents", "invar-sql")
# These also name the host's kind of check for --base, the library that `@strategy` takes values from, and a protocol.
OWN_WORDS = {KIND, "hypothesis", "http"}


@pytest.fixture(scope="module")
def names_in(tmp_path_factory):
    registry = Kernel(tmp_path_factory.mktemp("empty")).registry

    def given(hook):
        return [offer.descriptor for offer in registry.offers(hook) if f"invar-{offer.plugin}" not in BASES]

    packages = member_folders().keys() - {*BASES, "invar-contracts"}
    libraries = given("invar_contract_libraries")
    parts_of_text = {
        *packages,
        *(package.replace("-", "_") for package in packages),
        *(f"--{audit.name}" for audit in given("invar_audits")),
        *(name for library in libraries for name in (*library.decorators, *library.class_decorators)),
        *(key for table in given("invar_settings") if table.inside for key in fields_dict(resolve(table.model))),
    }
    hooks = ("audits", "verifiers", "searchers", "contract_libraries", "executors", "agent_adapters")
    whole_strings = {descriptor.name for hook in hooks for descriptor in given(f"invar_{hook}")} - OWN_WORDS
    pattern = re.compile(rf"(?<![\w-])(?:{'|'.join(map(re.escape, parts_of_text))})(?![\w-])")

    def found_in(source):
        constants = (node.value for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Constant))
        return {*pattern.findall(source), *whole_strings.intersection(constants)}

    return found_in


def test_the_bases_name_no_plugin(names_in):
    files = [file for base in BASES for file in member_folders()[base].glob("src/**/*.py")]
    found = {str(file): names_in(file.read_text("utf-8")) for file in files if file.name != "uninstalled.py"}
    assert len(found) > 200
    assert {file: names for file, names in found.items() if names} == {}


@pytest.mark.parametrize(
    ("source", "name"),
    [
        ('ADVICE = "Install invar-sql-duckdb."', "invar-sql-duckdb"),
        ("import invar_verify_mypy.plugin", "invar_verify_mypy"),
        ('FLAG = "--coverage"', "--coverage"),
        ('if layer == "crosshair": ...', "crosshair"),
        ('KNOWN = ["icontract.require"]', "icontract.require"),
        ("settings.mutation_timeout", "mutation_timeout"),
    ],
)
def test_each_kind_of_name_is_noticed(names_in, source, name):
    assert names_in(source) == {name}
