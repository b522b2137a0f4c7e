"""One version of a function, and what a call of it did."""

from dis import opmap
from functools import cached_property
from types import ModuleType
from typing import Any

from attrs import evolve, frozen

from invar_python.search import Behaviour, ContractSubject, Recipe, Record, is_project_file
from invar_python.versions import Versions
from invar_verify_behaviour.live.control import next_order
from invar_verify_behaviour.live.pictures import Camera, Picture

RESULT, PRINTED = "the result", "the output"
_RAISE = opmap["RAISE_VARARGS"]


class Unbuilt(Exception):
    """A constructor refused a part of the input."""


@frozen(eq=False)
class Call:
    """`parts` has the pictures of the result, the output and each argument. `given` has the arguments as they came."""

    behaviour: Behaviour
    parts: dict[str, Picture]
    given: dict[str, Picture]
    error_name: str
    arguments: dict[str, Any]
    camera: Camera

    @property
    def error(self) -> BaseException | None:
        return self.behaviour.error

    @property
    def picture(self) -> Picture:
        return "call", {f"[{name}]": part for name, part in self.parts.items()}

    @property
    def refusal(self) -> tuple[str, int] | None:
        """The place of the project's own `raise` that ended it, if one did."""
        last = self.error.__traceback__ if self.error else None
        while last and last.tb_next:
            last = last.tb_next
        if (
            last
            and (code := last.tb_frame.f_code).co_code[last.tb_lasti] == _RAISE
            and is_project_file(code.co_filename)
        ):
            return code.co_filename, last.tb_lineno
        return None


@frozen(eq=False, kw_only=True)
class Side:
    """`shape` takes the search's recipes and builds this version's objects. `keywords` renames their parameters.

    A second import of the base `leaves` the first one's modules for the length of each call.
    """

    versions: Versions
    is_earlier: bool
    subject: ContractSubject
    shape: Record
    camera: Camera
    keywords: dict[str, str]
    leaves: Versions | None = None

    @property
    def module(self) -> ModuleType:
        return self.subject.target.module

    @cached_property
    def _caller(self) -> ContractSubject:
        fields = tuple(evolve(field, name=self.keywords.get(field.name, field.name)) for field in self.shape.fields)
        return evolve(self.subject, shape=Record(fields))

    def enter(self) -> None:
        self.versions.use(earlier=self.is_earlier)

    def named(self, arguments: dict[str, Any]) -> dict[str, Any]:
        return {self.keywords.get(name, name): value for name, value in arguments.items()}

    def call(self, recipe: Recipe, *, is_public: bool = False) -> Call:
        """Raises `Unbuilt`."""
        if self.leaves is None:
            return self._call(recipe, is_public=is_public)
        self.leaves.use(earlier=False)
        next_order()
        try:
            return self._call(recipe, is_public=is_public)
        finally:
            self.versions.use(earlier=False)

    def _call(self, recipe: Recipe, *, is_public: bool) -> Call:
        if not self.camera.is_symbolic:  # switching is slow under a solver, whose finds are run again anyway
            self.enter()
        try:
            arguments = self.shape.values(recipe)
            # A second set, since a look at an object may change it.
            spare = self.shape.values(recipe) if is_public else {}
        except MemoryError:
            raise
        except (Exception, SystemExit) as error:
            raise Unbuilt from error
        picture = self.camera.picture
        given = self._pictures(spare, is_public=True)
        behaviour = self._caller.observe(self.named(arguments))
        parts = {
            RESULT: picture(behaviour.result, is_public=is_public),
            PRINTED: picture(behaviour.printed, is_public=False),
        }
        if behaviour.probes is not None:
            probes = behaviour.probes.items()
            results = {
                f"[({text})]": picture(type(probe.error) if probe.error else probe.result, is_public=is_public)
                for text, probe in probes
            }
            parts[RESULT] = "function", results
        elif (self.subject.caller.laziness.is_generator or behaviour.was_drained) and type(behaviour.result) is list:
            parts[RESULT] = "iterator", parts[RESULT][1]
        error_name = self.camera.name_of(type(behaviour.error)) if behaviour.error is not None else ""
        return Call(
            behaviour, parts | self._pictures(arguments, is_public=is_public), given, error_name, arguments, self.camera
        )

    def _pictures(self, arguments: dict[str, Any], *, is_public: bool) -> dict[str, Picture]:
        return {
            name: self.camera.picture(value, is_public=is_public, drains=False)
            for name, value in arguments.items()
            if type(value) not in (int, float, str, bool, bytes)
        }
