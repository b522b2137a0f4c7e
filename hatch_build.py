"""Makes invar-suite depend on the members of the workspace, none of which is on an index."""

import os
import tomllib
from pathlib import Path
from typing import Any

from hatchling.metadata.plugin.interface import MetadataHookInterface


class WorkspaceMembers(MetadataHookInterface):
    def update(self, metadata: dict[str, Any]) -> None:
        root = Path(self.root)
        if (root / "PKG-INFO").exists():
            return  # A source distribution holds no members, and hatchling has read their pins from this file.
        requirements = dict(requirement_for(folder) for folder in member_folders(root))
        extras: dict[str, list[str]] = self.config["extras"]
        optional = {name for names in extras.values() for name in names}
        metadata["dependencies"] = [line for name, line in requirements.items() if name not in optional]
        metadata["optional-dependencies"] = {
            extra: [requirements[name] for name in names] for extra, names in extras.items()
        }


def member_folders(root: Path) -> list[Path]:
    workspace = read_pyproject(root)["tool"]["uv"]["workspace"]
    excluded = {folder for pattern in workspace.get("exclude", []) for folder in root.glob(pattern)}
    found = {file.parent for pattern in workspace["members"] for file in root.glob(f"{pattern}/pyproject.toml")}
    return sorted(found - excluded)


def requirement_for(folder: Path) -> tuple[str, str]:
    project = read_pyproject(folder)["project"]
    name = project["name"]
    # pip ignores [tool.uv.sources], so it needs the path. Only pip sets this variable for a build.
    if "PIP_BUILD_TRACKER" in os.environ:
        return name, f"{name} @ {folder.resolve().as_uri()}"
    return name, f"{name}=={project['version']}"


def read_pyproject(folder: Path) -> dict[str, Any]:
    return tomllib.loads((folder / "pyproject.toml").read_text(encoding="utf-8"))
