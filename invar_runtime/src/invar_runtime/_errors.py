"""The exceptions that contracts raise."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Self

if TYPE_CHECKING:
    from invar_runtime._clause import Clause

_VALUE_LIMIT = 200
_TEXT_LIMIT = 500


class ContractDefinitionError(TypeError):
    """A contract cannot be checked as it is written."""


class ContractViolation(AssertionError):
    """A contract did not hold."""


class ClauseViolation(ContractViolation):
    """One clause failed on one call.

    The text is built on demand, because a symbolic executor pays dearly for each `repr`.
    """

    function: str
    clause: Clause
    values: dict[str, Any]
    _returned_message = ""

    @classmethod
    def of(cls, clause: Clause, values: dict[str, Any], returned_message: str) -> Self:
        """The violation of `clause` by a call with these values."""
        violation = cls()
        violation.function = clause.function_name
        violation.clause = clause
        violation.values = values
        violation._returned_message = returned_message
        return violation

    def __str__(self) -> str:
        if self.args or not hasattr(self, "clause"):
            return super().__str__()
        clause = self.clause
        lines = [f"{clause.kind} of {self.function} failed: {_cut(clause.source, _TEXT_LIMIT)}"]
        lines += [_cut(text, _TEXT_LIMIT) for text in (clause.message, self._returned_message) if text]
        # Arguments that the clause never read stay out of logs: they may be secrets.
        read = {name: value for name, value in self.values.items() if clause.reads(name)}
        lines += [f"{name} = {_show(value)}" for name, value in read.items()]
        returned = self._returned_message
        if returned and any(isinstance(value, str) and returned in value for value in read.values()):
            lines.append("a returned string is a failure message; to test that it is non-empty, put bool() around it")
        return "\n  ".join(lines)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({str(self)!r})"

    def __reduce__(self) -> tuple[Any, ...]:
        state = dict(vars(self))
        if "values" in state:
            state["values"] = {name: _portable(value) for name, value in self.values.items()}
        return type(self), (str(self),), state


class InvariantViolation(ClauseViolation):
    """A class's `@invariant` was broken, or the condition given to `invariant()` was false, which has no `clause`."""


class PreconditionViolation(ClauseViolation):
    """The caller passed arguments that a `@pre` refuses."""


class PostconditionViolation(ClauseViolation):
    """The function broke the promise of a `@post`."""


class RelationViolation(ClauseViolation):
    """The function broke the promise of a `@relates` or `@relates_multi`."""


# Tracebacks, and so users' doctests, show the public name.
for _public in (ContractDefinitionError, ContractViolation, *ClauseViolation.__subclasses__()):
    _public.__module__ = "invar_runtime"


def _cut(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 3] + "..."


def _show(value: object) -> str:
    try:
        return _cut(repr(value), _VALUE_LIMIT)
    except Exception as error:
        return f"<{type(value).__name__} whose repr raised {type(error).__name__}>"


def _portable(value: object) -> object:
    """The value if it survives pickling, else its text."""
    import pickle

    try:
        pickle.loads(pickle.dumps(value))
    except Exception:
        return _show(value)
    return value
