"""Laws that a function's name or docstring suggests."""

import inspect
import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from invar_hunt.exports import packages_above
from invar_python.inputs import Renderer
from invar_python.search import ContractSubject
from invar_runtime import agrees_with, idempotent, order_independent, round_trip

_INVERSES = (
    (r"(\w*)en(code|crypt)(\w*)", r"\1de\2\3"),
    (r"(\w*)(seriali[sz]e|compress)(\w*)", r"\1de\2\3"),
    (r"(\w*)(escape|quote|pack|marshal|pickle|flatten|hexlify)(\w*)", r"\1un\2\3"),
    (r"(\w*)dump(s?|_\w+)", r"\1load\2"),
    (r"(?:format|unparse|seriali[sz]e)(_\w+|)", r"parse\1"),
    (r"(?:to|as)_(\w+)", r"from_\1"),
    (r"(\w+)_to_(\w+)", r"\2_to_\1"),
    (r"(\w+)_to_(\w+)", r"\1_from_\2"),
    (r"__str__", "parse"),
    (r"__str__", "from_string"),
)
_SETTLING = re.compile(
    r"(?:^|_)(?:normali[sz]e|canonical(?:i[sz]e)?|saniti[sz]e|slugify|simplify|clean|tidy|trim|strip|clamp|dedupe?"
    r"|deduplicate|unique|sorted|collapse)(?:_|$)"
)
_NAMED = r"\s+(?:the\s+)?(?::\w+:)?[`~.]*([\w.]*\w)"
_UNDOES = re.compile(rf"\b(?:inverse|reverse|opposite) (?:operation |function )?of{_NAMED}", re.IGNORECASE)
_MATCHES = re.compile(
    rf"\b(?:same results? as|faster (?:version|variant) of|equivalent to){_NAMED}(?![\w.]|\([^)])", re.I
)
_REFERENCES = ("{}_naive", "naive_{}", "{}_slow", "slow_{}", "{}_reference", "reference_{}")
_IDEMPOTENT = re.compile(r"(?<!not )(?<!non-)\bidempotent", re.IGNORECASE)
_COMMUTATIVE = re.compile(r"(?<!not )(?<!non-)\b(?:commutative|is symmetric)", re.IGNORECASE)
_ANY_ORDER = re.compile(
    r"order (?:\w+ ){0,3}(?:does not|doesn't) matter|regardless of (?:the\w* )?order", re.IGNORECASE
)


class Guess(NamedTuple):
    """`source` is the decorator as one would write it. A law that the docstring states `is_documented`."""

    decorator: Callable[[Any], Any]
    source: str
    is_documented: bool


def guesses_for(subject: ContractSubject) -> list[Guess]:
    """Each once. The docstring's come first."""
    guesses: dict[str, Guess] = {}
    if subject.target.style in ("function", "method", "classmethod") and subject.shape.fields:
        for guess in (*_from_docstring(subject), *_from_name(subject)):
            guesses.setdefault(guess.source, guess)
    return list(guesses.values())


def _from_docstring(subject: ContractSubject) -> Iterator[Guess]:
    text = " ".join((inspect.getdoc(subject.target.body) or "").split())
    names = [field.name for field in subject.shape.fields if not field.shape.fits(field.default)]
    for law, pattern in ((round_trip, _UNDOES), (agrees_with, _MATCHES)):
        for name in pattern.findall(text):
            yield from _with_partner(subject, law, name.rpartition(".")[2], is_documented=True)
    if _IDEMPOTENT.search(text):
        yield Guess(idempotent, "@idempotent", True)
    if _ANY_ORDER.search(text):
        yield Guess(order_independent, "@order_independent", True)
    if _COMMUTATIVE.search(text) and len(names) > 1:
        first, second = names[-2:]
        yield Guess(order_independent(of=(first, second)), f'@order_independent(of=("{first}", "{second}"))', True)


def _from_name(subject: ContractSubject) -> Iterator[Guess]:
    name = subject.target.attribute
    for pattern, inverse in _INVERSES:
        if match := re.fullmatch(pattern, name):
            yield from _with_partner(subject, round_trip, match.expand(inverse), is_documented=False)
    for reference in _REFERENCES:
        plain = name.removeprefix("fast_").removesuffix("_fast")
        yield from _with_partner(subject, agrees_with, reference.format(plain), is_documented=False)
    if _SETTLING.search(name):
        yield Guess(idempotent, "@idempotent", False)


def _with_partner(subject: ContractSubject, law: Any, name: str, *, is_documented: bool) -> Iterator[Guess]:
    """A method's partner is in its class. A function's is in its module, or in a package above that."""
    target = subject.target
    holders = [target.owner] if target.owner else [target.module, *packages_above(target.module)]
    partner = next(filter(inspect.isroutine, (getattr(holder, name, None) for holder in holders)), None)
    if partner is None or name == target.attribute:
        return
    renderer = Renderer(vars(target.module))
    written = f"{renderer.name(target.owner)}.{name}" if target.owner else renderer.name(partner)
    line = getattr(getattr(inspect.unwrap(partner), "__code__", None), "co_firstlineno", 0)
    is_here = getattr(partner, "__module__", "") == target.module.__name__
    if target.owner or "__import__" in written or (is_here and line > target.body.__code__.co_firstlineno):
        # Its name is not bound yet where the decorator would stand.
        parameters = inspect.signature(partner).parameters.values()
        named = [given for given in parameters if given.kind <= given.POSITIONAL_OR_KEYWORD]
        own = {field.name for field in subject.shape.fields} - {"self", "cls"}
        required = [given.name for given in named if given.default is given.empty]
        shared = [given.name for given in parameters if given.default is not given.empty and given.name in own]
        passed = ", ".join([*required, *(f"{name}={name}" for name in shared)])
        written = f"lambda {', '.join([*required, *shared])}: {written}({passed})"
    yield Guess(law(partner), f"@{law.__name__}({written})", is_documented)
