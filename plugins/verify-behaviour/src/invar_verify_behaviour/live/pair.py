"""Both versions of a function, made ready to take the same recipes."""

import os
from copy import copy
from functools import cached_property
from inspect import Parameter
from pathlib import Path
from types import ModuleType

from attrs import evolve

from invar_core import read_signature
from invar_python import ImportFailure, SearchRequest
from invar_python.inputs import OMITTED, optional
from invar_python.search import (
    ContractSubject,
    Field,
    NotCallable,
    Recipe,
    Record,
    Shape,
    recipe_or_none,
    shapes_in,
    shown,
    subject_of,
)
from invar_python.versions import Translation, Versions, paired
from invar_verify_behaviour.live.control import with_sets_reversed
from invar_verify_behaviour.live.guessing import guessed_subject
from invar_verify_behaviour.live.pictures import Camera
from invar_verify_behaviour.live.sides import Side
from invar_verify_behaviour.requests import ComparisonRequest

_NAMED = (Parameter.POSITIONAL_OR_KEYWORD, Parameter.KEYWORD_ONLY)
_TAKE_KEYWORDS = ("__init__", "__new__", "__call__")


class Pair:
    """The inputs are those of the `old` version, since its callers' calls must go on working. Raises `NotCallable`.

    Where the base gives no hint of them, the `new` one's serve. `lead` is the side whose they are. Where neither does,
    their type `is_guessed`.
    """

    def __init__(self, versions: Versions, old: ModuleType, new: ModuleType, request: ComparisonRequest) -> None:
        self._versions, self.request = versions, request
        self._old_request = evolve(request.search, module=request.old_module, function=request.old)
        self._modules = {earlier: versions.modules(earlier=earlier) for earlier in (True, False)}
        self.forward = Translation(self._modules[True], self._modules[False])
        subjects = {True: self._subject(old, self._old_request), False: self._subject(new, request.search)}
        self.is_guessed = all(isinstance(subject, NotCallable) for subject in subjects.values())
        if self.is_guessed:
            versions.use(earlier=True)
            subjects[True] = guessed_subject(old, self._old_request, request.untyped) or subjects[True]
        self._leads = leads = not isinstance(subjects[True], NotCallable)
        lead, other = subjects[leads], subjects[not leads]
        if isinstance(lead, NotCallable):
            raise lead
        versions.use(earlier=not leads)
        if isinstance(other, NotCallable):  # which raises again unless only its inputs were lacking
            other = subject_of(
                *((new, request.search) if leads else (old, self._old_request)), may_be_bare=True, like=lead
            )
        self.shape = _with_changed_defaults(lead, other)
        self.back = Translation(self._modules[False], self._modules[True])
        twin = (self.forward if leads else self.back).shape(self.shape)
        self.lead = self._side(versions, leads, lead, self.shape, {})
        names = paired(*([field.name for field in subject.shape.fields] for subject in (lead, other)))
        follower = self._side(versions, not leads, other, twin, names)
        self.old, self.new = (self.lead, follower) if leads else (follower, self.lead)
        self.constants = lead.constants
        self.constants.extend(other.constants)
        self.constants.is_self_contained = False
        starts = [*self._carried(other, twin, names), *self._carried(lead, self.shape, {})]
        self.starts = list({repr(recipe): recipe for recipe in starts}.values())

    @cached_property
    def control(self) -> Side:
        """The old version again, imported anew and with its sets in another order. Where it differs, the old varies."""
        versions = self._versions.again()
        try:
            with with_sets_reversed(versions.folder):
                module = versions.load_earlier(self.request.old_module)
            translation = Translation(self._modules[self._leads], versions.modules(earlier=True))
            subject = subject_of(module, self._old_request, may_be_bare=True, like=self.lead.subject)
            side = self._side(versions, True, subject, translation.shape(self.shape), self.old.keywords)
            forward = Translation(versions.modules(earlier=True), self._modules[False])
            return evolve(side, camera=self._camera(forward), leaves=self._versions)
        except (ImportFailure, NotCallable):
            return self.old
        finally:
            versions.use(earlier=False)

    def by_keyword(self) -> "tuple[Pair, set[str]] | None":
        """A pair that passes by name the parameters that a public function has renamed, with their old names."""
        target = self.old.subject.target
        is_private = any(part.startswith("_") and part not in _TAKE_KEYWORDS for part in target.name.split("."))
        if is_private or target.style in ("setter", "deleter"):
            return None
        old, new = (_parameters(side.subject) for side in (self.old, self.new))
        kept = {parameter.name for parameter in new if parameter.kind in _NAMED}
        lost = {one.name for one in old[target.style not in ("function", "constructor") :] if one.kind in _NAMED} - kept
        lost = {name for name in lost if not name.startswith("_")}
        if not lost or len(old) != len(self.shape.fields):
            return None
        first = min(index for index, parameter in enumerate(old) if parameter.name in lost)

        def named(shape: Record) -> Record:
            fields = list(shape.fields)
            for index, parameter in enumerate(old):
                if index >= first and parameter.kind in _NAMED:
                    default = OMITTED if parameter.name in lost else fields[index].default
                    fields[index] = Field(parameter.name, fields[index].shape, Parameter.KEYWORD_ONLY, default)
            return evolve(shape, fields=tuple(fields))

        pair = copy(self)
        vars(pair).pop("control", None)
        pair.shape, pair.is_guessed = named(self.shape), False
        pair.old, pair.new = (evolve(side, shape=named(side.shape), keywords={}) for side in (self.old, self.new))
        pair.lead = pair.old if self._leads else pair.new
        return pair, lost

    def call_source(self, recipe: Recipe, shape: Record | None = None) -> str:
        self.lead.enter()
        call = self.lead.subject.target.call_source(shape or self.shape, recipe)
        old, new = (side.subject.target.attribute for side in (self.old, self.new))
        return call.replace(f"{old}(", f"{new}(", 1) if old != new else call

    def _subject(self, module: ModuleType, request: SearchRequest) -> ContractSubject | NotCallable:
        self._versions.use(earlier=request is self._old_request)
        try:
            return subject_of(module, request, may_be_bare=True, is_compared=True)
        except NotCallable as reason:
            return reason

    def _side(
        self, versions: Versions, is_earlier: bool, subject: ContractSubject, shape: Record, names: dict[str, str]
    ) -> Side:
        camera = self._camera(self.forward if is_earlier else None)
        return Side(
            versions=versions, is_earlier=is_earlier, subject=subject, shape=shape, camera=camera, keywords=names
        )

    def _camera(self, forward: Translation | None) -> Camera:
        def name_of(cls: type) -> str:
            return (forward.counterpart(cls) if forward else cls).__name__

        # For today's version too, which may come upon the copy of the base as it walks the temporary folder.
        return Camera(name_of, _todays_folders(Path(self._versions.folder)), self.request.reshaped)

    def _carried(self, subject: ContractSubject, shape: Record, names: dict[str, str]) -> list[Recipe]:
        """A version's known inputs, as recipes of the shape that the search uses."""
        own = {field.name: (index, field) for index, field in enumerate(subject.shape.fields)}
        places = [own.get(names.get(field.name, field.name)) for field in shape.fields]

        def part(field: Field, place: tuple[int, Field] | None, example: Recipe) -> Recipe:
            if place is None:
                return field.shape.simplest()
            given = example[place[0]]
            if field.default is OMITTED and place[1].default is not OMITTED and given == place[1].default:
                return field.shape.simplest()
            if field.shape is place[1].shape:
                return given
            return recipe_or_none(field.shape, place[1].shape.build(given)) if _is_plain(place[1].shape) else None

        recipes = (
            tuple(part(field, place, example) for field, place in zip(shape.fields, places, strict=True))
            for example in subject.examples
        )
        return [recipe for recipe in recipes if shape.fits(recipe)]


def _todays_folders(copy_of_base: Path) -> dict[str, str]:
    """For each spelling of that folder and of the one above it. A spelling comes before those that it contains."""
    root, relative = Path.cwd(), Path(os.path.relpath(copy_of_base))
    folders = {f"{relative}{os.sep}": "", str(relative): os.curdir, str(relative.parent): os.pardir}
    for place in (copy_of_base, copy_of_base.resolve()):
        folders |= {str(place): str(root), str(place.parent): str(root.parent).rstrip(os.sep)}
    # A relative one may end in an absolute one, as "../../tmp/base" does.
    return dict(sorted(folders.items(), key=lambda item: -len(item[0].removesuffix(os.sep))))


def _is_plain(shape: Shape) -> bool:
    """Whether building it runs none of the project's code."""
    return not any(isinstance(part, Record) and part.factory for part in shapes_in(shape))


def _with_changed_defaults(lead: ContractSubject, other: ContractSubject) -> Record:
    """An argument that equals its default is passed like any other, so only leaving it out shows a new default."""
    ours, theirs = (_defaults(subject) for subject in (lead, other))
    fields = tuple(
        evolve(field, shape=optional(field.shape), default=OMITTED)
        if field.default is not OMITTED and ours.get(field.name) != theirs.get(field.name)
        else field
        for field in lead.shape.fields
    )
    return evolve(lead.shape, fields=fields)


def _defaults(subject: ContractSubject) -> dict[str, str]:
    return {parameter.name: shown(parameter.default) for parameter in _parameters(subject)}


def _parameters(subject: ContractSubject) -> list[Parameter]:
    target = subject.target
    try:
        signature = read_signature(target.owner if target.owner and target.style == "constructor" else target.outer)
    except (TypeError, ValueError):
        return []
    return list(signature.parameters.values())
