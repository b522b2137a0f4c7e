"""Reads what a predicate returned, when that was not simply True."""

from types import AsyncGeneratorType, BuiltinMethodType, CoroutineType, GeneratorType, MethodType

from invar_runtime._errors import ContractDefinitionError


def accepts(verdict: object, predicate: object = None) -> bool:
    """Whether `verdict` is a pass: it is truthy, and no string, which is a failure message."""
    if type(verdict) in (GeneratorType, CoroutineType, AsyncGeneratorType):
        if isinstance(verdict, CoroutineType):
            verdict.close()
        raise ContractDefinitionError(
            f"the predicate's {type(verdict).__name__} is always true; "
            "predicates are synchronous, and a generator needs all() or any() around it"
        )
    if type(verdict) in (MethodType, BuiltinMethodType):
        name = getattr(verdict, "__name__", "")
        # A callback that was passed in may be tested for being there.
        if name in getattr(getattr(predicate, "__code__", None), "co_names", ()):
            raise ContractDefinitionError(f"the predicate's method {name} is always true; write {name}()")
    return not isinstance(verdict, str) and bool(verdict)
