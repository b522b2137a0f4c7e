"""How to start a program in the project's own environment, with no path that only this machine has."""

import sys
import tomllib
from pathlib import Path
from typing import Any

from attrs import frozen

from invar_init.plan import Plan, refusal

# Each manager's flag for a project that is not the working directory.
_PROJECT_FLAGS = {"uv": "--project", "poetry": "--directory", "pdm": "--project"}


@frozen
class Environment:
    """With neither a manager nor a folder of `scripts`, programs come from PATH."""

    manager: str | None = None
    scripts: str | None = None

    def command(self, program: str, project: str | None = None) -> list[str]:
        """`project` stands for the project's folder, where the command may start somewhere else."""
        if self.manager:
            place = [_PROJECT_FLAGS[self.manager], project] if project else []
            words = [*place, "run"] if self.manager == "poetry" else ["run", *place]
            return [self.manager, *words, program]
        return [f"{project or '.'}/{self.scripts}/{program}" if self.scripts else program]


def find_environment(plan: Plan) -> Environment:
    if manager := manager_of(plan):
        return Environment(manager=manager)
    for venv in (plan.folder / ".venv", plan.folder / "venv", Path(sys.prefix)):
        for program in (venv / "bin/invar", venv / "Scripts/invar.exe"):
            if program.is_relative_to(plan.folder) and program.is_file():
                return Environment(scripts=program.parent.relative_to(plan.folder).as_posix())
    return Environment()


def manager_of(plan: Plan) -> str | None:
    tools = table_at(read_toml(plan, "pyproject.toml"), "tool")
    locked = [name for name in _PROJECT_FLAGS if plan.exists(f"{name}.lock")]
    if found := locked or [name for name in _PROJECT_FLAGS if name in tools]:
        return found[0]
    # A member of a uv workspace has no lock of its own.
    is_member = plan.exists("pyproject.toml") and any((folder / "uv.lock").is_file() for folder in checkout_above(plan))
    return "uv" if is_member else None


def checkout_above(plan: Plan) -> list[Path]:
    """The folder's parents, up to the top of its git checkout."""
    folders = [plan.folder, *plan.folder.parents]
    top = next((index for index, folder in enumerate(folders) if (folder / ".git").exists()), 0)
    return folders[1 : top + 1]


def read_toml(plan: Plan, name: str) -> dict[str, Any]:
    try:
        return tomllib.loads(plan.read(name))
    except (ValueError, RecursionError) as error:
        raise refusal(f"{name} is not valid TOML: {error}") from None


def table_at(data: Any, *keys: str) -> dict[str, Any]:
    for key in keys:
        data = data.get(key) if isinstance(data, dict) else None
    return data if isinstance(data, dict) else {}
