import random
import subprocess
import sys

import pytest

# Each layout gives its files, and the import root and module name that some of them must get.
LAYOUTS = {
    "flat": ({"shop/__init__.py": "", "shop/a.py": "from . import b", "shop/b.py": ""}, {"shop/a.py": ". shop.a"}),
    "src": ({"src/shop/__init__.py": "", "tool.py": "import shop"}, {"src/shop/__init__.py": "src shop"}),
    "src as a package": (
        {"src/__init__.py": "", "src/a.py": "import src.b", "src/b.py": ""},
        {"src/b.py": ". src.b"},
    ),
    "stray init in src": ({"src/__init__.py": "", "src/a.py": "import b", "src/b.py": ""}, {"src/b.py": "src b"}),
    "namespace": (
        {"shop/core/a.py": "from shop.core import b", "shop/core/b.py": "from ..c import *", "shop/c.py": ""},
        {"shop/core/b.py": ". shop.core.b"},
    ),
    "namespace in src": ({"src/acme/pay/__init__.py": ""}, {"src/acme/pay/__init__.py": "src acme.pay"}),
    "namespace further down": (
        {"services/api/shop/core/a.py": "import shop.core.b", "services/api/shop/core/b.py": ""},
        {"services/api/shop/core/b.py": "services/api shop.core.b"},
    ),
    "src further down": (
        {"backend/src/shop/core/a.py": "from . import b", "backend/src/shop/core/b.py": ""},
        {"backend/src/shop/core/b.py": "backend/src shop.core.b"},
    ),
    "package in lib": (
        {"lib/shop/__init__.py": "", "bin/run.py": "import shop"},
        {"lib/shop/__init__.py": "lib shop"},
    ),
    "loose siblings": (
        {
            "x/a.py": "from helper import X",
            "x/helper.py": "X = 1",
            "y/a.py": "from helper import Y",
            "y/helper.py": "Y = 1",
        },
        {"x/a.py": "x a", "y/helper.py": "y helper"},
    ),
    "addressed and loose": (
        {"main.py": "import tools.c", "tools/a.py": "import b", "tools/b.py": "", "tools/c.py": ""},
        {},
    ),
    "not identifiers": (
        {"my-app/v1.2/a.py": "import b", "my-app/v1.2/b.py": "", "my-kit/c.py": "from . import d", "my-kit/d.py": ""},
        {"my-app/v1.2/a.py": "my-app/v1.2 a"},
    ),
    "named like a library": (
        {"email/a.py": "", "attrs/b.py": "", "core/calendar.py": "from calendar import isleap"},
        {"email/a.py": "email a", "attrs/b.py": "attrs b", "core/calendar.py": ". core.calendar"},
    ),
    "workspace": (
        {"p/a/pyproject.toml": "", "p/a/src/aa/x.py": "import bb.y", "p/b/pyproject.toml": "", "p/b/src/bb/y.py": ""},
        {"p/a/src/aa/x.py": "p/a/src aa.x"},
    ),
    "the root is a package": ({"__init__.py": "", "a.py": "from . import b", "b.py": ""}, {"a.py": ".. project.a"}),
}
IMPORT = "import importlib, os, sys; _, path, name, *sys.path[:0] = sys.argv; "
IMPORT += "assert os.path.samefile(importlib.import_module(name).__file__, path)"


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_file_imports_by_its_name(sandbox, scan, layout):
    files, expected = LAYOUTS[layout]
    project = scan({f"project/{path}": text for path, text in files.items()}, root="project").project
    assert {path: f"{project.files[path].import_root} {project.files[path].module}" for path in expected} == expected
    for file in project.selected:
        command = [sys.executable, "-ISc", IMPORT, file.path, file.module, file.import_root, *project.import_roots]
        subprocess.run(command, cwd=sandbox.root / "project", check=True)


def closures(scan, files):
    project = scan(files).project
    return {path: project.closure_digest(file) for path, file in project.files.items()}


def test_a_closure_counts_packages_and_inner_imports(scan):
    files = {"p/__init__.py": "", "p/a.py": "def f():\n import q.b", "q/__init__.py": "", "q/b.py": "", "c.py": ""}
    before, after = closures(scan, files), closures(scan, {"q/__init__.py": "X = 1"})
    assert {path for path in files if before[path] != after[path]} == {"p/a.py", "q/__init__.py", "q/b.py"}


@pytest.mark.parametrize("seed", range(20))
def test_a_closure_changes_exactly_with_what_it_reaches(scan, seed):
    chance = random.Random(seed)
    edges = {n: chance.sample(range(12), chance.randrange(3)) for n in range(12)}
    files = {f"m{n}.py": "".join(f"import m{target}\n" for target in edges[n]) for n in edges}
    reaching = {0}
    for _ in edges:
        reaching |= {n for n in edges if reaching.intersection(edges[n])}
    before = closures(scan, files)
    backwards = scan().project
    assert {file.path: backwards.closure_digest(file) for file in reversed(backwards.selected)} == before
    after = closures(scan, {"m0.py": files["m0.py"] + "# edited"})
    assert {path for path in files if before[path] != after[path]} == {f"m{n}.py" for n in reaching}


def test_a_long_chain_needs_no_recursion(scan):
    assert len(set(closures(scan, {f"m{n}.py": f"import m{n + 1}" for n in range(1200)}).values())) == 1200
