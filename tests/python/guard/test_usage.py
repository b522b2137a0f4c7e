"""The list of loaded modules is made before a fork, and must not be out of date in the worker."""

import sys
from types import ModuleType

from invar_python.confinement.usage import _loaded_files


def test_a_module_that_takes_the_place_of_another_is_listed(monkeypatch):
    for name in ("earlier_plugin", "later_plugin"):
        module = ModuleType(name)
        module.__file__ = f"/project/{name}.py"
        with monkeypatch.context() as patch:
            patch.setitem(sys.modules, name, module)
            assert [file for file in _loaded_files().split("\0") if file.startswith("/project/")] == [module.__file__]
