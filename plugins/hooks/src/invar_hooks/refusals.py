"""Which tool calls an agent may not make."""

import glob
import os
import re
from collections.abc import Iterator
from itertools import pairwise, takewhile
from pathlib import Path

from invar_hooks.agents import Event, patched_files
from invar_hooks.records import PROTECTED, protected_at
from invar_hooks.shell import Command, commands_in

_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)=(.*)", re.DOTALL)
_VARIABLE = re.compile(r"\$\{?(\w+)\}?")
_KEYWORDS = {"if", "then", "else", "elif", "while", "until", "do", "!", "{", "export"}
_LAUNCHERS = {"uv", "uvx", "poetry", "pdm", "pipx", "pipenv", "hatch", "pixi", "rye", "conda", "mamba", "micromamba"}
_LAUNCHERS |= {"env", "sudo", "timeout", "time", "nice", "nohup", "exec", "command", "xargs", "stdbuf", "setsid"}
_SHELLS = {"sh", "bash", "zsh", "dash", "ksh", "eval"}
_INTERPRETERS = {"python", "py", "node", "ruby", "perl"}
_REMOVERS = {"rm", "rmdir", "unlink", "shred", "trash"}
_WRITERS = {"tee", "truncate", "touch", "sponge", "chmod", "patch", "ed", "ex", "vi", "vim", "nano"}
_COPIERS = {"cp", "mv", "ln", "install", "rsync"}
_IN_PLACE_EDITORS = {"sed", "gsed", "perl", "ruby", "awk", "gawk", "yq"}
_READERS = {"grep", "rg", "cat", "echo", "ls", "which", "pytest", "pip"}
_PROGRAMS = {"invar", "invar-hook", "git", "dd", "find"}.union(
    _SHELLS, _INTERPRETERS, _REMOVERS, _WRITERS, _COPIERS, _IN_PLACE_EDITORS
)
_IN_PLACE = re.compile(r"-(?![MI])[A-Za-z0]{0,3}i|--in-?place")
_WRITING_CODE = re.compile(
    r"""open\([^\n]*["'](?:[wax]b?\+?|r\+)["']|\.write_(?:text|bytes)|(?:write|append)File|"""
    r"""\b(?:unlink|remove|rmtree|rename)(?:Sync)?\("""
)


def refusal(event: Event, root: Path) -> str | None:
    reasons = [_refused_write(file, root) for file in event.files]
    return next(filter(None, [*reasons, *_Line(root, event.cwd).refusals(event.command)]), None)


def _refused_write(path: Path, root: Path, *, with_contents: bool = False) -> str | None:
    if name := protected_at(path, root, with_contents=with_contents):
        return f"Only a person may change {name}. You may read it. Say what should change there, and why."
    return None


class _Line:
    """Follows `cd` and plain variables from one command to the next."""

    def __init__(self, root: Path, cwd: Path) -> None:
        self._root, self._cwd = root, cwd
        self._variables = {"HOME": str(Path.home()), "CLAUDE_PROJECT_DIR": str(root)}

    def refusals(self, line: str) -> Iterator[str | None]:
        outer: list[Path] = []
        for command in commands_in(line):
            if command.words == ["("]:
                outer.append(self._cwd)
            elif command.words == [")"] and outer:
                self._cwd = outer.pop()
            else:
                yield from self._writes(command.outputs)
                yield from self._of_command(command)

    def _of_command(self, command: Command) -> Iterator[str | None]:
        program, arguments = self._program(command.words)
        operands = [word for word in arguments if not word.startswith("-")]
        if program in ("cd", "pushd") and operands:
            self._cwd = self._paths(operands[0])[0]
        elif program == "invar":
            yield _for_people(arguments, self._root)
        elif program == "invar-hook":
            yield "The agent's own hooks run invar-hook. To check your work, run `invar check --base HEAD`."
        elif program in _SHELLS:
            for script in [" ".join(operands)] if program == "eval" else [*operands, *command.inputs]:
                yield from _Line(self._root, self._cwd).refusals(script)
        elif program in _INTERPRETERS:
            yield from self._of_code("\n".join([*arguments, *command.inputs]))
        elif program == "find":
            yield from self._of_find(arguments)
        elif program == "apply_patch":
            yield from self._writes(patched_files("\n".join([*arguments, *command.inputs])))
        yield from self._writes(_removed(program, arguments, operands), with_contents=True)
        yield from self._writes(_written(program, arguments, operands))

    def _program(self, words: list[str]) -> tuple[str, list[str]]:
        """What really runs, behind assignments, `uv run`, `python -m` and the like."""
        prefix = list(takewhile(lambda word: word in _KEYWORDS or _ASSIGNMENT.fullmatch(word), words))
        for found in filter(None, map(_ASSIGNMENT.fullmatch, prefix)):
            self._variables[found[1]] = found[2] or f"${found[1]}"  # unknown: the value may follow in backticks
        words = words[len(prefix) :]
        if words and "$" in words[0]:
            words = [*self._expanded(words[0]).split(), *words[1:]]
        if not words:
            return "", []
        program = _name(words[0])
        if program in _LAUNCHERS and words[:2] not in (["command", "-v"], ["command", "-V"]):
            for index, (before, word) in enumerate(pairwise(words), 1):
                if word in _READERS and not before.startswith("-"):
                    break
                if word in ("-m", "--module"):
                    return self._program(words[index + 1 :])
                if _name(word) in _PROGRAMS and before not in ("--from", "--with", "--python", "-p", "--project"):
                    return self._program(words[index:])
        if program in ("python", "py") and "-m" in words:
            return self._program(words[words.index("-m") + 1 :])
        return program, words[1:]

    def _of_code(self, code: str) -> Iterator[str | None]:
        if _WRITING_CODE.search(code):
            quoted = re.findall(r"""["']([^"'\s]+)["']""", code)
            yield from self._writes([text for text in quoted if any(name in text for name in PROTECTED)])

    def _of_find(self, arguments: list[str]) -> Iterator[str | None]:
        if "-delete" in arguments or "rm" in arguments:
            places = list(takewhile(lambda word: not word.startswith("-"), arguments)) or ["."]
            names = [name for flag, name in pairwise(arguments) if flag == "-name"]
            found = [f"{place}/{depth}{name}" for place in places for name in names for depth in ("", ".*/")]
            yield from self._writes([*found, *places])

    def _writes(self, words: list[str], *, with_contents: bool = False) -> Iterator[str | None]:
        for path in (path for word in words if word for path in self._paths(word)):
            yield _refused_write(path, self._root, with_contents=with_contents)

    def _paths(self, word: str) -> list[Path]:
        word = os.path.expanduser(self._expanded(word))  # noqa: PTH111 (Path raises for an unknown user)
        return [self._cwd / name for name in glob.glob(word, root_dir=self._cwd) or [word]]  # noqa: PTH207

    def _expanded(self, word: str) -> str:
        word = word.replace("$(pwd)", "$PWD").replace("$(git rev-parse --show-toplevel)", str(self._root))
        known = {**self._variables, "PWD": str(self._cwd)}
        return _VARIABLE.sub(lambda found: known.get(found[1], found[0]), word)


def _name(word: str) -> str:
    name = re.split(r"[/\\]", word)[-1].lower().removesuffix(".exe")
    return "invar" if name.startswith("invar_core") else re.sub(r"^python[\d.]+$", "python", name)


def _removed(program: str, arguments: list[str], operands: list[str]) -> list[str]:
    if program == "git" and operands[:1] in (["rm"], ["mv"]) and "--cached" not in arguments:
        program, operands = operands[0], operands[1:]
    return operands if program in _REMOVERS else operands[:-1] if program == "mv" else []


def _written(program: str, arguments: list[str], operands: list[str]) -> list[str]:
    if program in _WRITERS or (program in _IN_PLACE_EDITORS and any(map(_IN_PLACE.match, arguments))):
        return operands
    if program in _COPIERS and operands:
        return [operands[-1], *(f"{operands[-1]}/{Path(source).name}" for source in operands[:-1])]
    if program == "git":
        return operands if {"checkout", "restore", "mv"} & set(operands) and "--staged" not in arguments else []
    named = [word.partition("=")[2] for word in arguments if word.startswith(("of=", "--output="))]
    flags = ("--output", "-o", "-O") if program in ("curl", "wget", "sort") else ("--output",)
    return named + [value for flag, value in pairwise(arguments) if flag in flags]


def _for_people(arguments: list[str], root: Path) -> str | None:
    from invar_hooks.people import command_for_people  # it loads the plugins

    if spelling := command_for_people(arguments, root):
        return f"`invar {spelling}` is for people only. Fix the cause, or say why a person should run it."
    return None
