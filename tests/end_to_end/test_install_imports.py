"""Each package imports what it declares and nothing else, and takes only public names from our other packages."""

import ast
import re
import sys
from functools import cache
from importlib.metadata import packages_distributions

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from workspace import package_folders, read_pyproject

SOURCES = {name: next(folder.glob("src/*/__init__.py")).parent for name, folder in package_folders().items()}
OURS = {source.name: name for name, source in SOURCES.items()}
# Imported only after the user's own code has done so.
USERS_OWN = {
    "invar-contracts-deal": {"deal"},
    "invar-contracts-icontract": {"icontract"},
    "invar-inputs-numpy": {"numpy", "pandas"},
    "invar-sql": {"pytest", "sqlalchemy"},
}
STANDARD_LIBRARY = {*sys.stdlib_module_names, "annotationlib"}  # new in 3.14
ADDRESS = re.compile(r"(invar_[\w.]+):(\w+)[\w.]*")


@cache
def imports_of(package):
    """(file, module, name) for every import, however deep, and every address. A plain `import` has no name."""
    found = []
    for file in SOURCES[package].rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                found += [(file.name, alias.name, None) for alias in node.names]
            elif isinstance(node, ast.ImportFrom) and not node.level:
                found += [(file.name, node.module, alias.name) for alias in node.names]
            elif isinstance(node, ast.Constant) and (address := ADDRESS.fullmatch(str(node.value))):
                found.append((file.name, *address.groups()))
    own = {path.stem for path in SOURCES[package].parent.iterdir()}
    return [imported for imported in found if top(imported[1]) not in STANDARD_LIBRARY | own]


def top(module):
    return module.partition(".")[0]


@cache
def providers():
    """Several packages may share a module's name, as LangGraph's do. The shortest name is the main one."""
    return {module: canonicalize_name(min(names, key=len)) for module, names in packages_distributions().items()} | OURS


@cache
def exports_of(module):
    """None for a module without `__all__`, which is private."""
    path = SOURCES[OURS[top(module)]].parent.joinpath(*module.split("."))
    file = path / "__init__.py" if path.is_dir() else path.with_suffix(".py")
    for node in ast.parse(file.read_bytes()).body if file.exists() else ():
        if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == "__all__":
            return ast.literal_eval(node.value)
    return None


def is_public(module, name):
    whole_module = exports_of(module if name is None else f"{module}.{name}") is not None
    return whole_module or name in (exports_of(module) or ())


@pytest.mark.parametrize("package", SOURCES)
def test_imports_and_dependencies_agree(package):
    lines = read_pyproject(package_folders()[package])["project"].get("dependencies", [])
    declared = {canonicalize_name(Requirement(line).name) for line in lines}
    imported = {providers().get(top(module), top(module)) for _, module, _ in imports_of(package)}
    assert imported == declared | USERS_OWN.get(package, set())


@pytest.mark.parametrize("package", SOURCES)
def test_only_public_names_of_our_other_packages_are_imported(package):
    private = [
        f"{file}: {module} {name or ''}"
        for file, module, name in imports_of(package)
        if top(module) in OURS and not is_public(module, name)
    ]
    assert private == []
