"""New plugins, and the cookbook's, install in a clean environment, pass their own tests and are listed."""

import shutil
from typing import get_args, get_type_hints

from installs import UV, Project, run
from invar_dev.scaffold import NewPluginRequest
from workspace import ROOT, member_folders

KINDS = get_args(get_type_hints(NewPluginRequest)["kind"])
BASES = [
    "invar-core",
    "invar-contracts",
    "invar-python",
    "invar-python-rules",
    "invar-verify-hypothesis",
    "invar-sql",
    "invar-agents",
    "invar-dev",
]


def test_every_kind_of_plugin(tmp_path):
    project = Project(tmp_path, tmp_path)
    project.create_venv()
    project.uv_install("--no-sources", "pytest", *(member_folders()[name] for name in BASES))
    folders = [shutil.copytree(ROOT / "cookbook/house-rules", tmp_path / "house-rules")]
    for kind in KINDS:
        assert project.invar("dev", "new-plugin", f"my-{kind}", "--kind", kind).returncode == 0
        folders.append(tmp_path / f"my-{kind}")
    run(UV, "pip", "install", *(f"--editable={folder}" for folder in folders), cwd=tmp_path)

    listed = project.invar("plugins")
    assert listed.returncode == 0
    for folder in folders:
        assert f"{folder.name} (invar-{folder.name} " in listed.stdout
        assert " passed" in run(project.python, "-m", "pytest", cwd=folder).stdout
