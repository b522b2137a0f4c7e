import sys

import pytest

from invar_core import kernel
from invar_core.cli import run_command
from projects import Ran


@pytest.fixture
def host(sandbox, monkeypatch, capsys):
    """Runs `invar` in this process, in the sandbox, with no installed plugin."""
    monkeypatch.chdir(sandbox.root)
    monkeypatch.setattr(kernel, "installed_plugins", list)
    monkeypatch.setattr(sys, "path", list(sys.path))
    (sandbox.root / ".git").mkdir()

    def run(*arguments, plugins=()):
        code = run_command(arguments, plugins=plugins)
        return Ran(code, *capsys.readouterr())

    return run


@pytest.fixture
def shop(sandbox, request):
    """A project with a third party's plugin. Call it with further lines for `[tool.invar]`."""

    def write(settings="", **plugins):
        files = {f"{name}.py": source for name, source in plugins.items()}
        files["shop.py"] = (request.path.parent / "samples/shop.py").read_bytes()
        return sandbox.write({**files, "pyproject.toml": f"[tool.invar]\nlocal_plugins = {list(files)}\n{settings}"})

    write()
    return write
