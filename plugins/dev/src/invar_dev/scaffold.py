"""`invar dev new-plugin`.

A kind is a folder in templates/. Its `test.py` becomes the package's test, `requires.txt` lists the Invar packages that
it builds on, and every other file becomes a module.
"""

import re
import shlex
from importlib.metadata import version
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path
from string import Template
from tempfile import TemporaryDirectory
from typing import Literal

from attrs import frozen

from invar_core import Context, OperationError, UsageError, parameter

_NAME = re.compile(r"[a-z][a-z0-9]*(-[a-z0-9]+)*")
_MAX_NAME = 40
_SUFFIX = ".template"
_NAMED_BY_TEMPLATES = (
    "invar_rules",
    "invar_verifiers",
    "invar_reporters",
    "invar_invariant_backends",
    "invar_agent_adapters",
)


@frozen
class NewPluginRequest:
    name: str = parameter("The plugin's name, such as house-style. The package is invar-NAME.", positional=True)
    kind: Literal["rule", "verifier", "reporter", "backend", "adapter"] = parameter(
        "What the plugin gives.", default="rule"
    )
    directory: str = parameter("Where its folder, NAME, is made.", default=".")


@frozen
class NewPlugin:
    name: str
    folder: str
    files: tuple[str, ...]


def new_plugin(request: NewPluginRequest, context: Context) -> NewPlugin:
    name = _checked_name(request.name, context)
    folder = context.path(request.directory) / name
    if folder.is_symlink() or (folder.exists() and (folder.is_file() or any(folder.iterdir()))):
        raise OperationError(f"{folder} already exists.", "Choose another name, or move it.", code="exists")
    contents = _contents(name, request.kind)
    try:
        _create(folder, contents)
    except OSError as error:
        message = f"Could not create {folder}: {error.strerror}."
        raise OperationError(message, "Nothing was written. Choose another --directory.", code="write_failed") from None
    shown = folder.relative_to(context.base) if folder.is_relative_to(context.base) else folder
    return NewPlugin(name, shown.as_posix(), tuple(sorted(contents)))


def render(plugin: NewPlugin) -> str:
    folder = shlex.quote(plugin.folder if plugin.folder.startswith("/") else f"./{plugin.folder}")
    steps = [f"pip install pytest -e {folder}", f"pytest {folder}", "invar plugins"]
    written = [f"  {plugin.folder}/{file}" for file in plugin.files]
    return "\n".join(["Wrote:", *written, "Next, in the environment that has Invar:", *(f"  {step}" for step in steps)])


def _checked_name(given: str, context: Context) -> str:
    name = given.strip().lower().replace("_", "-").removeprefix("invar-")
    if not _NAME.fullmatch(name) or len(name) > _MAX_NAME:
        advice = f"Use up to {_MAX_NAME} ASCII letters, digits and single hyphens, starting with a letter."
        raise UsageError(f"{given!r} cannot name a package.", advice)
    taken = {name for hook in _NAMED_BY_TEMPLATES for name in context.collect(hook)}
    identifier = name.replace("-", "_")
    if name in context.kernel.registry.candidates or {name, identifier} & taken or find_spec(f"invar_{identifier}"):
        raise UsageError(f"The name {name!r} is taken by something that is installed.", "Choose another name.")
    return name


def _contents(name: str, kind: str) -> dict[str, str]:
    templates = files("invar_dev") / "templates"
    sources = {
        template.name.removesuffix(_SUFFIX): template.read_text("utf-8") for template in (templates / kind).iterdir()
    }
    identifier, release = name.replace("-", "_"), version("invar-core")
    needs = ["invar-core", *sources.pop("requires.txt").split()]
    values = {
        "name": name,
        "kind": kind,
        "identifier": identifier,
        "package": f"invar_{identifier}",
        "release": release,
        "dependencies": ", ".join(f'"{need}=={release}"' for need in needs),
    }
    placed = {
        "pyproject.toml": (templates / f"pyproject.toml{_SUFFIX}").read_text("utf-8"),
        "README.md": (templates / f"README.md{_SUFFIX}").read_text("utf-8"),
        f"tests/test_{identifier}.py": sources.pop("test.py"),
        f"src/invar_{identifier}/__init__.py": '"""An Invar plugin."""\n',
        **{f"src/invar_{identifier}/{file}": text for file, text in sources.items()},
    }
    return {path: Template(text).substitute(values) for path, text in placed.items()}


def _create(folder: Path, contents: dict[str, str]) -> None:
    """The folder appears whole, or not at all."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".invar-", dir=folder.parent) as scratch:
        draft = Path(scratch, folder.name)
        for path, text in contents.items():
            (draft / path).parent.mkdir(parents=True, exist_ok=True)
            (draft / path).write_text(text, encoding="utf-8")
        if folder.exists():
            folder.rmdir()
        draft.rename(folder)
