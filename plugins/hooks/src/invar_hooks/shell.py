"""A command line as the simple commands in it. It reads the shell that agents write, and evaluates nothing."""

import re
import shlex
from collections.abc import Iterator
from typing import NamedTuple

_TOKEN = re.compile(
    r"""
    (?P<comment>\#[^\n]*)
  | (?P<redirect>\d*(?:&>>?|>[>|&]?|<<<|<<-?|<[>&]?))
  | (?P<end>[;&|()`\n])
  | (?P<word>(?:'[^']*'|"(?:\\.|[^"\\])*"|\\.|[^\s;&|()<>`'"\\])+)
    """,
    re.VERBOSE | re.DOTALL,
)
_QUOTED = re.compile(r"""'[^']*'|\\.|"((?:\\.|[^"\\])*)\"""", re.DOTALL)
_SUBSTITUTION = re.compile(r"\\.|\$\(([^()]*)\)|`([^`]*)`")
# How agents pass a commit message. The quotes, brackets and backticks in it are plain text.
_MESSAGE = re.compile(r"""\$\(cat <<-? ?(['"])(\w+)\1\n.*?^\t*\2\n\s*\)""", re.DOTALL | re.MULTILINE)


class Command(NamedTuple):
    """`outputs` are the targets of its redirects, and `inputs` its here-documents."""

    words: list[str]
    outputs: list[str]
    inputs: list[str]


def commands_in(line: str) -> Iterator[Command]:
    """A subshell's brackets come as commands of their own.

    >>> [(c.words, c.outputs) for c in commands_in("cd x && echo 'a > b' >f")]
    [(['cd', 'x'], []), (['echo', 'a > b'], ['f'])]
    """
    line = _MESSAGE.sub("text", line).replace("\\\n", "")
    found = [Command([], [], [])]
    awaited: list[tuple[str, Command]] = []
    position, redirect = 0, ""
    while token := _TOKEN.search(line, position):
        position, text, current = token.end(), token[0], found[-1]
        if token.lastgroup == "redirect":
            redirect = text.lstrip("0123456789")
        elif token.lastgroup == "end":
            while text == "\n" and awaited:
                marker, reader = awaited.pop(0)
                closing = re.compile(rf"^\t*{re.escape(marker)}$|\Z", re.MULTILINE).search(line, position)
                assert closing
                reader.inputs.append(line[position : closing.start()])
                position = closing.end()
            found += [Command([text], [], [])] if text in "()" else []
            found.append(Command([], [], []))
            redirect = ""
        elif token.lastgroup == "word":
            for inner in _SUBSTITUTION.finditer(" ".join(_QUOTED.findall(text))):
                found[-1:-1] = commands_in(inner[1] or inner[2] or "")
            word = "".join(shlex.split(text))
            if redirect in ("<<", "<<-"):
                awaited.append((word, current))
            elif redirect == "<<<":
                current.inputs.append(word)
            elif ">" in redirect:
                current.outputs.append(word)
            elif not redirect:
                current.words.append(word)
            redirect = ""
    return (command for command in found if command.words or command.outputs)
