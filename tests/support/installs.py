"""Installs Invar outside the checkout, the way users do."""

import json
import os
import shutil
import subprocess
import sys
import zipfile
from dataclasses import dataclass
from pathlib import Path

from uv import find_uv_bin

from workspace import ROOT, tracked_files

UV = find_uv_bin()
CONSTRAINTS = ROOT / "constraints.txt"
# These would let the checkout's environment leak in, or make each run compile its imports again.
UNSET = {"PYTHONDONTWRITEBYTECODE", "PYTHONPATH", "UV_PROJECT_ENVIRONMENT", "VIRTUAL_ENV"}
LIST_PACKAGES = (
    "import importlib.metadata as m, json; print(json.dumps({d.name: d.version for d in m.distributions()}))"
)


def run(*command, cwd, check=True, **variables):
    inherited = {name: value for name, value in os.environ.items() if name not in UNSET}
    done = subprocess.run(command, cwd=cwd, env=inherited | variables, capture_output=True, text=True, timeout=900)
    assert done.returncode == 0 or not check, done.stdout + done.stderr
    return done


def commit_working_tree(repository):
    for file in tracked_files():
        (repository / file).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / file, repository / file)
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for arguments in (["init"], ["add", "."], [*identity, "commit", "--message", "Snapshot"]):
        run("git", *arguments, cwd=repository, GIT_CONFIG_GLOBAL=os.devnull)


def write_empty_wheel(folder, name, version):
    stem = f"{name.replace('-', '_')}-{version}"
    with zipfile.ZipFile(folder / f"{stem}-py3-none-any.whl", "w") as wheel:
        wheel.writestr(f"{stem}.dist-info/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n")
        wheel.writestr(f"{stem}.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr(f"{stem}.dist-info/RECORD", "")


def wheels_named(folder, *names):
    return [next(folder.glob(f"{name.replace('-', '_')}-*.whl")) for name in names]


@dataclass(frozen=True)
class Project:
    """A user's project with a .venv in it. Every install is also offered the packages in `strangers`."""

    root: Path
    strangers: Path

    @property
    def python(self):
        return self.root / ".venv/bin/python"

    def create_venv(self, *, with_pip=False):
        run(sys.executable, "-m", "venv", *([] if with_pip else ["--without-pip"]), ".venv", cwd=self.root)

    def pip(self, *arguments, check=True):
        """Run the environment's own pip, or else the newer one that the tests pin."""
        has_pip = self.python.with_name("pip").exists()
        pip = [self.python, "-m", "pip"] if has_pip else [sys.executable, "-m", "pip", "--python", self.python]
        return run(*pip, *arguments, cwd=self.root, check=check)

    def pip_install(self, *arguments, check=True):
        options = ["--no-compile", "--constraint", CONSTRAINTS, "--find-links", self.strangers]
        return self.pip("install", *options, *arguments, check=check)

    def uv(self, *arguments, check=True):
        return run(UV, *arguments, cwd=self.root, check=check, UV_FIND_LINKS=str(self.strangers))

    def uv_install(self, *arguments, check=True):
        return self.uv("pip", "install", "--constraints", CONSTRAINTS, *arguments, check=check)

    def uv_add(self, *requirements):
        self.uv("init", "--bare", "--name", "shop", "--python", sys.executable)
        self.uv("add", "--dev", "--python", sys.executable, "--constraints", CONSTRAINTS, *requirements)

    def invar(self, *arguments):
        if (self.root / "uv.lock").exists():
            return self.uv("run", "invar", *arguments, check=False)
        return run(self.python.with_name("invar"), *arguments, cwd=self.root, check=False)

    def invar_packages(self):
        versions = json.loads(run(self.python, "-c", LIST_PACKAGES, cwd=self.root).stdout)
        return {name: version for name, version in versions.items() if name.lower().startswith("invar")}
