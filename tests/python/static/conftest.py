import pytest

from invar_core import Context, Kernel
from invar_python.static import scan_project


@pytest.fixture
def scan(sandbox):
    """Write the files, if any, and scan the sandbox as the guard does."""

    def run(files=None, *paths, root=".", plugins=(), confined=False, **options):
        sandbox.write(files or {})
        kernel = Kernel(sandbox.root / root, plugins=plugins)
        context = Context(kernel=kernel, base=kernel.root, confined=confined)
        return scan_project(context, [context.path(each) for each in paths], **options)

    return run


@pytest.fixture
def selected(scan):
    return lambda *arguments, **options: [file.path for file in scan(*arguments, **options).project.selected]
