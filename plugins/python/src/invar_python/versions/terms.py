"""What a contract says, apart from any body: its clauses, and the shapes of the values that they speak of."""

import ast
import inspect
import textwrap
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property, partial
from inspect import Parameter
from itertools import islice
from types import ModuleType, SimpleNamespace
from typing import Any, get_args, get_type_hints

from attrs import asdict, evolve, frozen

from invar_core import read_annotations
from invar_python.calling.arguments import arguments_shape, parameters_of
from invar_python.calling.callee import NotCallable, find_class, mangled
from invar_python.calling.examples import Observed, observe_doctests
from invar_python.confinement.ownership import is_project_class
from invar_python.contracts import readers
from invar_python.contracts.clauses import functions_of
from invar_python.contracts.laws.binding import BoundLaw
from invar_python.contracts.target import NoContract, Target, find_target
from invar_python.engine.inputs.annotations import new_scope, shape_of
from invar_python.engine.inputs.classes import constructor_names, constructor_parameters, field_of, names_in
from invar_python.engine.inputs.constants import constants_of
from invar_python.engine.inputs.limits import EACH, limited
from invar_python.engine.inputs.narrowing import narrowed
from invar_python.engine.inputs.rendering import Renderer
from invar_python.engine.inputs.scope import Unsupported, names_of
from invar_python.engine.inputs.shapes import Choice, Field, Many, Recipe, Record, Shape, replaced, walk
from invar_python.engine.search import Example, Search
from invar_python.engine.searchers import Exploration, explore
from invar_python.engine.trials import Trial, Verdict
from invar_python.jobs import SearchRequest
from invar_runtime import inspection

_SKIP, _STRATEGIES = "__invar_skip_property_test__", "__invar_strategies__"
_VALUE_TYPES = (int, float, str, bytes, frozenset, tuple)
_VALUE = "value"
_LONG = range(100, 2**20 + 1)
_STRETCHED_INPUTS, _STRETCHED_PARTS, _STRETCHES_OF_A_PART = 50, 8, 2


@frozen(kw_only=True)
class _Steered(Target):
    strategies: Mapping[str, Any]

    def marker(self, name: str) -> Any:
        return self.strategies if name == _STRATEGIES else super().marker(name)


class Terms:
    """A function's contract. Raises `NotCallable`.

    One that `may_be_bare` has an empty contract if it has none, as a method does that only an invariant checks.
    """

    def __init__(
        self, module: ModuleType, name: str, line: int, request: SearchRequest, *, may_be_bare: bool = False
    ) -> None:
        readers.readers_in_use(request.libraries)
        self._target = target = find_target(module, name, line, may_be_bare=may_be_bare)
        if target.contracts.problems:
            raise NotCallable("; ".join(target.contracts.problems))
        self._seed = request.budget.seed
        self._observed = Observed()
        self._names = names_in(self.function, target.owner)
        self.contracts, self.owner, self.is_constructor = target.contracts, target.owner, target.style == "constructor"
        self.attribute, self.outer = target.attribute, target.outer
        self.laws = [BoundLaw(law, target) for law in inspection.laws_of(target.outer)]
        self.parameters = parameters_of(target)
        self.strategies: Mapping[str, Any] = target.marker(_STRATEGIES) or {}
        is_abstract = target.marker("__isabstractmethod__") or getattr(target.owner, "_is_protocol", False)
        self.is_skipped = target.marker(_SKIP) is not None or bool(is_abstract)
        self.yields = target.laziness.is_generator
        self.source = Renderer(vars(module)).source
        self.call_source = target.call_source

    @property
    def function(self) -> Any:
        """The body, with no contract around it."""
        return self._target.contracts.function

    @property
    def code(self) -> list[Any]:
        """The functions that the clauses run."""
        return functions_of((*self.contracts.preconditions, *self.contracts.postconditions))

    def run_doctests(self) -> None:
        """Their calls then serve as `examples`, and stand in for missing annotations."""
        self._observed = observe_doctests(self._target)

    def unmakeable(self) -> set[str]:
        """The parameters for which no value can be made."""
        names, scope = set(), new_scope(names=self._names, owner=self.owner, calls=self._observed.others)
        for parameter in (parameter for parameter in self.parameters if parameter.name not in self.strategies):
            try:
                field_of(
                    parameter, scope, [call[parameter.name] for call in self._observed.calls if parameter.name in call]
                )
            except Unsupported:
                names.add(parameter.name)
        return names

    def inputs(self, *, is_steered: bool = True, blank: Iterable[str] = (), rival: Iterable[Any] = ()) -> Record:
        """The parameters in `blank` are always None. Raises `NotCallable`.

        `**kwargs` also gets the words that the clauses mention, or the code in `rival`.
        """
        strategies = {**(self.strategies if is_steered else {}), **dict.fromkeys(blank, (None,))}
        target = _Steered(**asdict(self._target, recurse=False), strategies=strategies)
        shape = arguments_shape(target, self._observed, constants_of([*self.code, target.outer]), self._seed)
        if not (shape.fields and (last := shape.fields[-1]).kind is Parameter.VAR_KEYWORD):
            return shape
        texts = {value for value in constants_of([*self.code, *rival]).values if type(value) is str}
        words = sorted(texts - {field.name for field in shape.fields})
        keyed = limited(last.shape, (EACH,), partial(_with_choices, words))
        return evolve(shape, fields=(*shape.fields[:-1], evolve(last, shape=keyed)))

    def examples(self, shape: Record) -> list[Recipe]:
        return list(self._observed.recipes(shape))

    def resolved(self, annotation: Any) -> Any:
        """A quoted annotation as an object, or as it was if it cannot be resolved."""
        text = getattr(annotation, "__forward_arg__", annotation)
        for _ in range(2):  # quotes inside a postponed annotation
            with suppress(Exception):
                text = eval(text, {}, self._names) if isinstance(text, str) else text
        return text

    @cached_property
    def result_annotation(self) -> Any:
        """That of one item, for a generator."""
        annotation = self.resolved(read_annotations(self.function).get("return", Parameter.empty))
        return next(iter(get_args(annotation)), Parameter.empty) if self.yields else annotation

    def results(self, samples: Sequence[Any]) -> Shape:
        """`samples` stand in where the annotation cannot. Raises `NotCallable`."""
        annotation = self.result_annotation
        # Nothing holds a result to its `Annotated` bounds, and `get_type_hints` drops them.
        with suppress(Exception):
            holder = SimpleNamespace(__annotations__={"return": annotation})
            annotation = get_type_hints(holder, {}, self._names)["return"]
        parameter = Parameter("result", Parameter.KEYWORD_ONLY, annotation=annotation)
        scope = new_scope(names=self._names, owner=self.owner)
        try:
            if self.result_annotation is Parameter.empty and not samples:
                return shape_of(Any, scope)
            result = field_of(parameter, scope, samples)
        except Unsupported as refusal:
            raise NotCallable(f"no value can be made for {refusal}. Annotate a type that can be built") from None
        return narrowed(Record((result,)), self.contracts.postconditions).fields[0].shape


class ClassTerms:
    """A class's invariants, and its states. A state is a dict of attributes, which no constructor has vetted."""

    def __init__(self, cls: type) -> None:
        self.cls = cls
        self.invariants = list(dict.fromkeys([*inspection.invariants_of(cls), *readers.invariants_of(cls)]))
        self.code = functions_of(self.invariants)
        self.is_skipped = vars(cls).get(_SKIP) is not None
        self._base: Any = next((kind for kind in _VALUE_TYPES if issubclass(cls, kind)), None)
        self._scope = new_scope(names=constructor_names(cls), owner=cls)
        self.source = Renderer(names_of(cls)).source

    @classmethod
    def named(cls, module: ModuleType, name: str, request: SearchRequest) -> "ClassTerms":
        """Raises `NotCallable`."""
        readers.readers_in_use(request.libraries)
        if not (terms := cls(find_class(module, name))).invariants:
            raise NoContract("no invariant can be reached on it")
        if problems := [clause.problem for clause in terms.invariants if getattr(clause, "problem", "")]:
            raise NotCallable("; ".join(problems))
        return terms

    @cached_property
    def attributes(self) -> dict[str, Any]:
        """Each with its annotation, or else with the expression that it is first given."""
        found: dict[str, Any] = {_VALUE: self._base} if self._base and not hasattr(self.cls, "_fields") else {}
        for base in filter(is_project_class, reversed(self.cls.__mro__)):
            declared = read_annotations(base).items()
            found |= {
                name: attribute for name, attribute in declared if "ClassVar" not in str(attribute) and name[:2] != "__"
            }
            for name, annotation in _assigned_in(base):
                found.setdefault(name, annotation)
        return found

    def instances(self) -> Shape | None:
        """Objects as their constructor makes them. A value such as a number needs none to show its state."""
        with suppress(Unsupported):
            return None if self._base else shape_of(self.cls, self._scope)
        return None

    def states(self, samples: Sequence[Mapping[str, Any]]) -> Record:
        """`samples` are states that the class was seen in. An attribute for which nothing can be made is left out."""
        made = []
        for name in dict.fromkeys([*self.attributes, *(name for sample in samples for name in sample)]):
            written = self.attributes.get(name, Parameter.empty)
            annotation = Parameter.empty if isinstance(written, ast.AST) else written
            seen = [sample[name] for sample in samples if name in sample]
            with suppress(ValueError):
                seen += [ast.literal_eval(written)] if isinstance(written, ast.expr) else []
            with suppress(Unsupported):
                parameter = Parameter("attribute", Parameter.KEYWORD_ONLY, annotation=annotation)
                made.append(Field(name, field_of(parameter, self._scope, seen).shape))
        return Record(tuple(made), "dict")

    def narrowed(self, states: Record) -> Record:
        """Without states that the invariants evidently refuse."""
        shape: Any = narrowed(Record((Field("self", states),)), self.invariants).fields[0].shape
        return evolve(states, fields=shape.fields, is_transparent=False)

    def state_of(self, instance: Any) -> dict[str, Any]:
        names = dict.fromkeys([*self.attributes, *getattr(instance, "__dict__", ())])
        state = {name: getattr(instance, name) for name in names if hasattr(instance, name) and name[:6] != "_deal_"}
        return state | {_VALUE: self._base(instance)} if self.attributes.get(_VALUE, 0) is self._base else state

    def in_state(self, state: Mapping[str, Any], instance: Any = None) -> Any:
        """`instance`, or else a new object, with these attributes. No code of the class runs."""
        state = dict(state)
        if hasattr(self.cls, "_fields") and self._base:
            return tuple.__new__(self.cls, map(state.get, self.cls._fields))
        if self._base:
            value = state.pop(_VALUE, self._base())
            instance = self._base.__new__(self.cls, value) if instance is None else instance
        elif instance is None:
            builtin: Any = next(base for base in self.cls.__mro__ if base.__module__ == "builtins")
            instance = builtin.__new__(self.cls)
        for name, value in state.items():
            if not isinstance(inspect.getattr_static(self.cls, name, None), property):
                object.__setattr__(instance, name, value)
        return instance


def _with_choices(more: Sequence[Any], shape: Shape) -> Shape:
    return evolve(shape, values=(*shape.values, *more)) if isinstance(shape, Choice) else shape


def _assigned_in(cls: type) -> Iterator[tuple[str, Any]]:
    """What the methods assign to `self`, the constructor first: an annotation's text, or else the expression."""
    methods = {name: inspect.unwrap(member) for name, member in vars(cls).items() if inspect.isfunction(member)}
    for _, method in sorted(methods.items(), key=lambda pair: not pair[0].endswith("init__")):
        try:
            tree = ast.parse("if 1:\n" + textwrap.indent(inspect.getsource(method), " "))
        except (OSError, TypeError, SyntaxError):
            continue
        for node in ast.walk(tree):
            match node:
                case ast.AnnAssign(target=ast.Attribute(ast.Name("self"), name)):
                    yield mangled(name, cls), ast.unparse(node.annotation)
                case ast.Assign(targets=[ast.Attribute(ast.Name("self"), name), *_]):
                    given = node.value.id if isinstance(node.value, ast.Name) else ""
                    yield mangled(name, cls), read_annotations(method).get(given, node.value)


def constructor_defaults(cls: type) -> dict[str, Callable[[], Any] | None]:
    """The constructor's parameters. One that must be given comes with a maker of its simplest value, if any."""
    makers: dict[str, Callable[[], Any] | None] = {}
    for parameter in constructor_parameters(cls):
        makers[parameter.name] = None
        if parameter.default is parameter.empty:
            with suppress(Unsupported):
                shape = field_of(parameter, new_scope(names=constructor_names(cls), owner=cls)).shape
                makers[parameter.name] = partial(shape.build, shape.simplest())
    return makers


def _stretched(search: Search) -> Iterator[Recipe]:
    """Valid inputs with one part as long as a number in the code. The searchers make nothing that long."""
    numbers = {value for value in search.constants.values if type(value) is int and value in _LONG}
    lengths = sorted({number + step for number in numbers for step in (-1, 0, 1)})
    tried: Counter[object] = Counter()
    for recipe in search.valid[:_STRETCHED_INPUTS] if lengths and "len" in search.constants.names else ():
        for path, shape, part in islice(walk(search.shape, recipe), _STRETCHED_PARTS):
            is_sized = isinstance(shape, Many) or isinstance(part, str | bytes)
            if is_sized and part and tried[path] < _STRETCHES_OF_A_PART:
                tried[path] += 1
                yield from (replaced(recipe, path, (part + part[-1:] * length)[:length]) for length in lengths)


def search_recipes(
    parts: Sequence[Field],
    condition: Callable[[Recipe], Trial],
    code: Iterable[Any],
    starts: Iterable[Recipe],
    request: SearchRequest,
) -> tuple[Search, Exploration]:
    """A search whose condition builds its own values, with the constants in `code`. A find has been met twice."""
    shape = Record(tuple(parts))
    search = Search(shape, lambda candidate: condition(candidate.recipe), constants_of(code), request.budget)
    with search.running():
        result = explore(search, {"a known input": starts}, request.searchers)
        for recipe in () if search.found else _stretched(search):
            if search.shape.fits(recipe) and (trial := search.try_once(recipe)).verdict == Verdict.FOUND:
                search.found = Example(recipe, trial)
                break
        if (found := search.found) and found.trial.evidence:
            search.found = evolve(found, trial=search.try_once(found.recipe, is_patient=True))
    return search, result
