"""Reads what a predicate returned, when that was not simply True."""

from types import AsyncGeneratorType, CoroutineType, GeneratorType

from invar_runtime._errors import ContractDefinitionError


def accepts(verdict: object) -> bool:
    """Whether `verdict` is a pass: it is truthy, and no string, which is a failure message."""
    if type(verdict) in (GeneratorType, CoroutineType, AsyncGeneratorType):
        if isinstance(verdict, CoroutineType):
            verdict.close()
        raise ContractDefinitionError(
            f"the predicate's {type(verdict).__name__} is always true; "
            "predicates are synchronous, and a generator needs all() or any() around it"
        )
    return not isinstance(verdict, str) and bool(verdict)
