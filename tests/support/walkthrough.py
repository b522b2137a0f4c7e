"""Following a page as its reader would: save the files that it shows, run its commands, and compare what it quotes."""

import json
import os
import re
import shlex
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass, field

import click
import yaml

from invar_core import Kernel, resolve
from invar_core.cli.invocation import Invocation
from invar_core.cli.tree import Tree
from invar_dev import TemporaryProject
from projects import INVAR, Sandbox

OUTPUT = ("text", "console", "diff")
EXAMPLES = "example.py"
# Imports a page's modules, and plays its `pycon` blocks among their names.
PLAYER = """
import doctest, importlib, sys
names = {key: value for name in sys.argv[1:] for key, value in vars(importlib.import_module(name)).items()}
sys.exit(doctest.DocTestRunner().run(doctest.DocTestParser().get_doctest(sys.stdin.read(), names, "page", "", 0))[0])
"""


@dataclass(frozen=True, kw_only=True)
class Step:
    """What is special about a block or a command. With `not_run`, the reason, its `invar` commands are only parsed.

    `edits` names the file to which the reader applies a `diff` block.
    """

    not_run: str = ""
    exits: int = 0
    prints: str = ""
    is_silent: bool = False
    file: str = ""
    edits: str = ""
    before: Callable[[Sandbox], object] | None = None


@dataclass(frozen=True, kw_only=True)
class Scene:
    """Where a page is followed: in a copy of the cookbook's `project`, or an empty folder, with `files` added.

    A key of `steps` is part of the text of a block or command. `given` is the Python that the page leaves to the
    reader, and `then` a doctest that follows it. `refuted` names the functions that the page shows as broken.
    """

    project: str = ""
    files: dict[str, str] = field(default_factory=dict)
    steps: dict[str, Step] = field(default_factory=dict)
    given: str = ""
    then: str = ""
    refuted: tuple[str, ...] = ()

    def step(self, text):
        return next((step for key, step in self.steps.items() if key in text), Step())


def commands(block):
    lines = block.text.replace("\\\n", " ").splitlines()
    if block.language in OUTPUT:
        return [line.removeprefix("$ ") for line in lines if line.startswith("$ ")]
    if block.language == "sh":
        return [line for line in lines if shlex.split(line, comments=True)]
    if block.language == "yaml":
        return [line.strip() for line in re.findall(r"uv run (invar .*)", block.text)]
    return []


def parse(command, root):
    """Raises unless the real command line takes each `invar` command of a shell line. It runs none."""
    lexer = shlex.shlex(re.sub(r"\$\{\{.*?}}", "1", command), posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    for part in re.split(r"\0[|&;<>]+\0", "\0".join(lexer)):
        program, *arguments = part.removeprefix("uv\0run\0").split("\0")
        if program == "invar":
            found = Tree(Invocation([*arguments, "--root", str(root)], ()))
            while isinstance(found, click.Group) and arguments and not arguments[0].startswith("-"):
                _, found, arguments = found.resolve_command(click.Context(found), arguments)
            found.make_context("invar", arguments)


def load_settings(text, files):
    """Raises unless every table is read by a plugin, with no warning."""
    with TemporaryProject({**files, "pyproject.toml": text, "core/__init__.py": ""}) as project:
        kernel = Kernel(project.root)
        assert kernel.settings.file, "it is not a block of settings"
        owners = kernel.registry.collect("invar_settings")
        for name in kernel.settings.tables:
            for owner in (owners[name], *(guest for guest in owners.values() if guest.inside == name)):
                kernel.settings.read(name, resolve(owner.model), kernel.registry)
        ran = project.invar("guard", "--static", "--executor", "local", "--json")
        assert (ran.exit_code, ran.report.issues, ran.stderr) == (0, (), ""), ran.stdout + ran.stderr


class Walkthrough:
    def __init__(self, blocks, scene, sandbox):
        self.blocks, self.scene, self.sandbox = blocks, scene, sandbox
        self.files = {}
        self.transcript = ""

    def follow(self):
        live = [block for block in self.blocks if not self.is_left_out(block)]
        for block in live:
            self.save(block)
        self.sandbox.write(self.scene.files | self.files)
        self.sandbox.commit()
        for block in self.blocks:
            if self.is_edit(block):
                self.apply(block)
            for command in commands(block):
                self.try_command(command, is_left_out=block not in live)
        self.run_python([block.text for block in live if block.language == "pycon"])
        for block in live:
            self.verify(block)

    def is_left_out(self, block):
        return block.language != "sh" and bool(self.scene.step(block.text).not_run)

    def is_edit(self, block):
        return block.language == "diff" and bool(self.scene.step(block.text).edits)

    def apply(self, block):
        lines = block.text.splitlines(keepends=True)
        old, new = ("".join(line[1:] for line in lines if line[0] != sign) for sign in "+-")
        file = self.sandbox.root / self.scene.step(block.text).edits
        assert file.read_text().count(old) == 1, f"a reader cannot tell where this goes:\n{block.text}"
        file.write_text(file.read_text().replace(old, new))

    def file_of(self, block):
        named = re.match(r"# (\S+\.(?:py|yaml))\n", block.text)
        usual = EXAMPLES if block.language == "python" else ""
        return (block.language != "sh" and self.scene.step(block.text).file) or (named[1] if named else usual)

    def save(self, block):
        if name := self.file_of(block):
            start = self.scene.given if name == EXAMPLES else ""
            self.files[name] = "\n\n".join(filter(None, [self.files.get(name, start), block.text]))

    def try_command(self, command, *, is_left_out):
        step = self.scene.step(command)
        if is_left_out or step.not_run:
            parse(command, self.sandbox.root)
            return
        installs = re.search(r"\b(pip|uv|make|pre-commit) ", command)
        assert not installs, f"{command!r} may reach the network or change the environment: list it as not run"
        if step.before:
            step.before(self.sandbox)
        output = self.shell(command, step.exits)
        assert step.prints in output and not (step.is_silent and output), output

    def shell(self, command, exit_code=0, stdin=""):
        inherited = {key: value for key, value in os.environ.items() if not re.match("GIT|DATABASE_URL|DASK_", key)}
        variables = inherited | {
            "PATH": f"{INVAR.parent}{os.pathsep}{os.environ['PATH']}",
            "LANGSMITH_TRACING": "false",
        }
        done = subprocess.run(
            ["bash", "-o", "pipefail", "-c", command],
            cwd=self.sandbox.root,
            env=variables,
            input=stdin,
            capture_output=True,
            text=True,
            timeout=600,
        )
        output = done.stdout + done.stderr
        assert done.returncode == exit_code and "Traceback (most" not in done.stderr, f"$ {command}\n{output}"
        self.transcript += output
        return done.stdout

    def run_python(self, sessions):
        sources = {name: text for name, text in self.files.items() if name.endswith(".py")}
        if sources or sessions:
            modules = [name.removesuffix(".py").replace("/", ".") for name in sources]
            player = shlex.join([sys.executable, "-c", PLAYER, *modules])
            self.shell(player, stdin="\n".join([*sessions, self.scene.then]))
        for name in (name for name, text in sources.items() if "@agent_test" in text):
            self.shell(f"invar agent test {name}")
        refuted = []
        for name in (name for name, text in sources.items() if re.search(r"@(pre|post|invariant|require)\(", text)):
            # Through the shell, so that its report is among what the page may quote.
            self.shell(f"invar guard {name} --output .guard.json || test $? = 1")
            checks = json.loads((self.sandbox.root / ".guard.json").read_bytes())["checks"]
            assert "contract" in {check["kind"] for check in checks}
            assert {check["outcome"] for check in checks if check["kind"] == "types"} == {"held"}, self.transcript
            verified = [check for check in checks if check["kind"] in ("contract", "doctest")]
            assert {check["outcome"] for check in verified} <= {"held", "violated"}, verified
            refuted += [check["subject"].partition("::")[2] for check in verified if check["outcome"] == "violated"]
        assert sorted(refuted) == sorted(self.scene.refuted), refuted

    def verify(self, block):
        name = self.file_of(block)
        match block.language:
            case "sh" | "python" | "pycon":
                pass  # they have run
            case "diff" if self.is_edit(block):
                pass
            case "ini" if name:
                pass  # the page's commands have read it
            case "toml":
                files = self.scene.files | self.files
                load_settings(block.text, {path: text for path, text in files.items() if path in block.text})
            case "yaml" if name and "data_products" in yaml.safe_load(block.text):
                self.shell(f"invar query catalog check --catalog {name}")
            case "yaml" | "sql" if name:
                self.shell(f"invar invariants --file {name}")
            case "csv" if name:
                examples = (*self.files.values(), *(other.text for other in self.blocks if other.language == "sh"))
                assert any(name in text for text in examples), "no example reads it"
            case "json":
                assert list(map(json.loads, block.text.splitlines() if name.endswith(".jsonl") else [block.text]))
            case language if language in OUTPUT:
                printed = " ".join(self.transcript.split())
                for line in block.text.splitlines():
                    is_printed = line.startswith("$ ") or " ".join(line.split()) in printed
                    assert is_printed, f"the page quotes {line!r}, but its commands print:\n{self.transcript}"
            case _:
                raise AssertionError(f"give this block a file, or the reason why it is not run:\n{block.text}")
