"""Compiling a function's mutants, so that each can take the place of its code."""

import __future__

import ast
import codecs
import difflib
import inspect
from collections.abc import Iterator
from types import CodeType
from typing import Any

from attrs import frozen

from invar_verify_strength.mutation.operators import Edit, edits_of
from invar_verify_strength.mutation.steps import add_steps
from invar_verify_strength.sources import Definition, Source

_KINDS = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR
_INDENTED = "if 1:\n"
_NO_END = "\n\\ No newline at end of file"


@frozen(eq=False)
class Mutant:
    """`number` is the same in every run on the same text."""

    number: int
    edit: Edit
    code: CodeType


class Body:
    """A function's text from its `def` on. `original` is its unchanged code, but with its steps counted."""

    def __init__(self, source: Source, definition: Definition, code: CodeType) -> None:
        node = definition.node
        self._prefix = _INDENTED if node.col_offset else ""
        self._first_line = node.lineno
        self._text = (self._prefix + "\n".join(source.lines[node.lineno - 1 : node.end_lineno]) + "\n").encode()
        # git takes a hunk with no context after it for the end of the file.
        self._next_line = source.lines[node.end_lineno : -1][:1]
        self._saved = source.saved
        self._code = code
        self._owner = definition.owner
        self._has_loops = b"for" in self._text or b"while" in self._text
        self.original = self._compiled(self._text)

    def mutants(self) -> Iterator[Mutant]:
        """Leaves out what does not compile, and what compiles to the same as the original or an earlier mutant."""
        seen = {_behaviour(self.original)}
        for number, edit in enumerate(edits_of(self._text, self._parsed(self._text))):
            try:
                code = self._compiled(edit.applied(self._text))
            except SyntaxError:
                continue
            if code.co_flags & _KINDS == self._code.co_flags & _KINDS and (key := _behaviour(code)) not in seen:
                seen.add(key)
                yield Mutant(number, edit, code)

    def line_of(self, edit: Edit) -> int:
        return self._first_line + self._text[len(self._prefix) : edit.start].count(b"\n")

    def diff(self, edit: Edit, path: str) -> str:
        """A unified diff against the whole file, with that file's line endings."""
        before, after = (text[len(self._prefix) :].decode() for text in (self._text, edit.applied(self._text)))
        old, new = (text.split("\n")[:-1] + self._next_line for text in (before, after))
        saved = self._saved.splitlines(keepends=True)[self._first_line - 1 :]

        def written(sign: str, line: str, index: int) -> str:
            like = saved[index]
            start = "\ufeff" if like.startswith(codecs.BOM_UTF8) else ""
            return sign + start + line + ("\r" if like.endswith(b"\r\n") else "" if like.endswith(b"\n") else _NO_END)

        lines = [f"--- a/{path}", f"+++ b/{path}"]
        for group in difflib.SequenceMatcher(None, old, new, autojunk=False).get_grouped_opcodes(1):
            (_, old_start, _, new_start, _), (_, _, old_end, _, new_end) = group[0], group[-1]
            old_range = f"{self._first_line + old_start},{old_end - old_start}"
            lines.append(f"@@ -{old_range} +{self._first_line + new_start},{new_end - new_start} @@")
            for tag, old_from, old_to, new_from, new_to in group:
                lines += [written(" " if tag == "equal" else "-", old[at], at) for at in range(old_from, old_to)]
                for at in range(new_from, new_to) if tag != "equal" else ():
                    is_last = at == new_to - 1
                    lines.append(written("+", new[at], max(old_to - 1 if is_last else min(at, old_to - 2), 0)))
        return "\n".join(lines) + "\n"

    def _parsed(self, text: bytes) -> Any:
        statement: Any = ast.parse(text.decode()).body[0]
        return statement.body[0] if self._prefix else statement

    def _compiled(self, text: bytes) -> CodeType:
        function = self._parsed(text)
        add_steps(function, has_loops=self._has_loops)
        # Its class mangles its private names, and its code fits the function only with the same free variables.
        free = ", ".join(self._code.co_freevars)
        owner = f" global {self._owner}\n class {self._owner}:\n" if self._owner else ""
        tree: Any = ast.parse(f"def _({free}):\n{owner}  if 0: [{free}]")
        holder = tree.body[0].body[-1] if self._owner else tree.body[0]
        function.body.append(holder.body[0])
        holder.body = [function]
        # Under another name it calls itself through its module, and so through its contract.
        name, function.name = function.name, "<mutant>"
        flags = self._code.co_flags & __future__.annotations.compiler_flag
        code = _code_named("<mutant>", compile(tree, self._code.co_filename, "exec", flags, dont_inherit=True))
        assert code is not None
        code = _requalified(code, code.co_qualname, self._code.co_qualname)
        return code.replace(co_name=name, co_firstlineno=self._first_line)


def _requalified(code: CodeType, old: str, new: str) -> CodeType:
    """The names of inner functions show in results."""
    constants = tuple(
        _requalified(constant, old, new) if isinstance(constant, CodeType) else constant for constant in code.co_consts
    )
    return code.replace(co_consts=constants, co_qualname=code.co_qualname.replace(old, new, 1))


def _code_named(name: str, code: CodeType) -> CodeType | None:
    if code.co_name == name:
        return code
    inner = (_code_named(name, constant) for constant in code.co_consts if isinstance(constant, CodeType))
    return next(filter(None, inner), None)


def _behaviour(code: CodeType) -> tuple[object, ...]:
    """The code without its positions."""
    constants = (
        _behaviour(constant) if isinstance(constant, CodeType) else repr(constant) for constant in code.co_consts
    )
    return code.co_code, code.co_names, code.co_varnames, *constants
