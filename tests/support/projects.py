"""A temporary project, and the real `invar` command run in it."""

import json
import os
import subprocess
import sys
import textwrap
from dataclasses import dataclass
from pathlib import Path

import tomlkit

INVAR = Path(sys.executable).with_name("invar")


@dataclass(frozen=True)
class Ran:
    exit_code: int
    stdout: str
    stderr: str

    @property
    def json(self):
        return json.loads(self.stdout)

    def checks(self, kind):
        """The checks of one kind, by subject."""
        return {check["subject"]: check for check in self.json["checks"] if check["kind"] == kind}

    def issues(self, code):
        return [issue for issue in self.json["issues"] if issue["code"] == code]


@dataclass(frozen=True)
class Sandbox:
    root: Path

    def write(self, files):
        for name, content in files.items():
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else textwrap.dedent(content).lstrip("\n").encode())
        return self

    def invar(self, *arguments, stdin="", **variables):
        inherited = {name: value for name, value in os.environ.items() if name != "GITHUB_STEP_SUMMARY"}
        done = subprocess.run(
            [INVAR, *arguments],
            cwd=self.root,
            env=inherited | variables,
            input=stdin,
            capture_output=True,
            text=True,
            timeout=600,
        )
        assert "Traceback (most recent call last)" not in done.stderr, done.stderr
        return Ran(done.returncode, done.stdout, done.stderr)

    def git(self, *arguments):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        variables = os.environ | {"GIT_CONFIG_GLOBAL": os.devnull}
        subprocess.run(["git", *identity, *arguments], cwd=self.root, env=variables, check=True, capture_output=True)

    def commit(self):
        for arguments in (["init"], ["add", "."], ["commit", "--allow-empty", "--message", "Snapshot"]):
            self.git(*arguments)


class ZonedSandbox(Sandbox):
    """Declares folders named `core` and `shell` as those zones, and asks for style everywhere.

    Whatever settings a test writes gain these keys, but for those that it has a say on.
    """

    def write(self, files):
        super().write(files)
        pyproject = self.root / "pyproject.toml"
        is_in_pyproject = pyproject.exists() and "[tool.invar" in pyproject.read_text()
        file = pyproject if is_in_pyproject else self.root / "invar.toml"
        table = document = tomlkit.parse(file.read_text() if file.exists() else "")
        for key in ("tool", "invar", "guard") if is_in_pyproject else ("guard",):
            table = table.setdefault(key, {})
        for key, value in {"core_patterns": "core", "shell_patterns": "shell", "style_paths": "."}.items():
            if not any(name.startswith(key.partition("_")[0] + "_pa") for name in table):
                table[key] = [value]
        file.write_text(tomlkit.dumps(document))
        return self
