import sys
from types import ModuleType

from invar_core import LoadedCode
from mcp_clients import eventually


def test_an_edit_to_an_imported_plugin_is_noticed(tmp_path, monkeypatch):
    file = tmp_path / "editable.py"
    file.write_text("A = 1\n")
    module = ModuleType("editable")
    module.__file__ = str(file)
    monkeypatch.setitem(sys.modules, "editable", module)
    code = LoadedCode()
    assert code.record()
    assert not code.has_changed()
    eventually(lambda: file.write_text("A = 2\n") and code.has_changed(), seconds=5)
