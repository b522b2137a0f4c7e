"""A function with the contract that is in force on it."""

import os
from types import ModuleType
from typing import Any

from attrs import asdict, frozen

from invar_python.calling.callee import NAME_IT, Callee, Hints, NotCallable, Skipped, find_callee, mangled
from invar_python.contracts.readers import contracts_of, extras, missing_plugin
from invar_runtime.inspection import Contracts, laws_of


class NoContract(NotCallable):
    pass


class SwitchedOff(NotCallable):
    """That may come from the environment, so the next run may differ."""


@frozen(kw_only=True)
class Target(Callee):
    """`switched_off` says why one of its postconditions is not in force, if so."""

    contracts: Contracts
    switched_off: str = ""

    @property
    def body(self) -> Any:
        return self.contracts.function

    @property
    def hints(self) -> Hints:
        examples = tuple(example for examples_of in extras("examples_of") for example in examples_of(self.outer))
        contracts = self.contracts
        return Hints(on_arguments=contracts.preconditions, on_results=contracts.postconditions, examples=examples)


def find_target(module: ModuleType, name: str, line: int, *, may_be_bare: bool = False) -> Target:
    """One that `may_be_bare` gets an empty contract if it has none. Raises `NotCallable`."""
    if "@" in name:
        for dispatcher_of in extras("dispatcher_of"):
            if dispatcher := dispatcher_of(module, line):
                raise Skipped(f"it has no name of its own, and is verified through {dispatcher}")
        raise NotCallable(f"a later definition takes its name, so it cannot be called. {NAME_IT}")
    callee = find_callee(module, name)
    outer, owner = callee.outer, callee.owner
    if not __debug__:
        raise SwitchedOff("contracts are switched off under python -O. Run without -O or PYTHONOPTIMIZE")
    if reason := missing_plugin(outer):
        raise NotCallable(reason)
    contracts = contracts_of(outer, owner)
    off = dict(pair for switched_off in extras("switched_off") for pair in switched_off(outer, owner))
    reason = off.get("precondition") or off.get("postcondition", "")
    # With a precondition missing, a counterexample might be no valid input.
    if reason and (contracts is None or "precondition" in off):
        skip = getattr(outer, "__invar_skip_property_test__", None)
        raise SwitchedOff(reason) if skip is None else Skipped(f"@skip_property_test: {skip}".removesuffix(": "))
    if contracts is None and (may_be_bare or (laws_of(outer) and "INVAR_CHECK" not in os.environ)):
        contracts = Contracts(callee.body, (), (), (), ())
    if contracts is None and "INVAR_CHECK" in os.environ:  # the worker started without it
        raise SwitchedOff("the project's code sets INVAR_CHECK, which switches contracts off. Set it outside the code")
    if contracts is None:
        raise NoContract(
            "no contract can be reached on it. Write it with invar_runtime or a library that has a plugin, and have"
            " each decorator above it use functools.wraps"
        )
    code = getattr(contracts.function, "__code__", None)
    is_own = code and code.co_filename == module.__file__ and mangled(code.co_name, owner) == callee.attribute
    if code and is_own and code.co_firstlineno > line:
        raise NotCallable(f"its name is bound to the definition at line {code.co_firstlineno}. {NAME_IT}")
    return Target(**asdict(callee, recurse=False), contracts=contracts, switched_off=reason)
