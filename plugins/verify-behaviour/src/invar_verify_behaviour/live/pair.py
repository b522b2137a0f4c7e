"""Both versions of a function, made ready to take the same recipes."""

from functools import cached_property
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

        folder = self._versions.folder
        # For today's version too, which may come upon the copy of the base as it walks the temporary folder.
        folders = dict.fromkeys([folder, str(Path(folder).resolve())], str(Path.cwd()))
        return Camera(name_of, folders, self.request.reshaped)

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
    target = subject.target
    try:
        signature = read_signature(target.owner if target.owner and target.style == "constructor" else target.outer)
    except (TypeError, ValueError):
        return {}
    return {name: shown(parameter.default) for name, parameter in signature.parameters.items()}
