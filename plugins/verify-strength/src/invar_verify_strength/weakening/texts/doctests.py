"""Doctest examples that are gone, expect something else, or no longer run."""

import ast
import doctest
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import chain
from typing import NamedTuple

from invar_core import Location, digest
from invar_core.weakening import Weakening, change_id
from invar_verify_strength.weakening.codes import DOCTEST
from invar_verify_strength.weakening.texts.comparison import Comparison
from invar_verify_strength.weakening.texts.matching import parameters_of
from invar_verify_strength.weakening.texts.sources import DEFINITIONS, Sources, Unit

_LOOSENING = {doctest.SKIP: "SKIP", doctest.IGNORE_EXCEPTION_DETAIL: "IGNORE_EXCEPTION_DETAIL"}
_DECLARED = "behaviour_declared"
_Key = tuple[str, str, frozenset[str]]


class _Example(NamedTuple):
    """`meaning` is the source, whatever its layout and the names of its variables."""

    source: str
    meaning: str
    expected: str
    flags: frozenset[str]


class _Docstring(NamedTuple):
    subject: str
    path: str
    text: str
    unit: Unit | None


def weakened_doctests(comparison: Comparison) -> Iterator[Weakening]:
    earlier = [docstring for path in comparison.earlier_paths for docstring in _docstrings(comparison.then, path)]
    later = {
        docstring.subject: docstring
        for path in comparison.later_paths
        for docstring in _docstrings(comparison.now, path)
    }
    # An example may move to any docstring, but one that was there twice must be there twice.
    present = Counter(example[1:] for docstring in later.values() for example in _examples(docstring.text, {}))
    renames = {old.word: new.word for old, new in comparison.pairs.items() if old.word != new.word}
    # A function that moved into a class, or out of one, is called in another way.
    renames |= {old.name: new.name for old, new in comparison.pairs.items() if bool(old.holders) != bool(new.holders)}
    missing = []
    for old in earlier:
        partner = comparison.pairs.get(old.unit) if old.unit else None
        new = later.get(partner.subject if partner else old.subject)
        own = Counter(example[1:] for example in _examples(new.text, {})) if new else Counter()
        renamed = _examples(old.text, renames | _renamed_parameters(old.unit, partner))
        for example, alias in zip(_examples(old.text, {}), renamed, strict=True):
            if "SKIP" not in example.flags and not (_take(own, example, present) or _take(own, alias, present)):
                missing.append((old, partner, new, example, alias))
    for old, partner, new, example, alias in missing:
        forms = chain([example, alias], _respelled(alias, old.unit, partner, new))
        if not any(_take(present, form) for form in forms) and comparison.is_asked(old.path, partner):
            yield _change(old, partner, new, example, alias)


def _respelled(example: _Example, old: Unit | None, new: Unit | None, today: _Docstring | None) -> Iterator[_Example]:
    """The example as today's docstring has it, if that only passes the function's arguments in another way."""
    if old and new and today:
        renames = _renamed_parameters(old, new)
        call = _by_keyword(
            example.meaning, new.word, [renames.get(argument, argument) for argument in _positional(old)]
        )
        for current in _examples(today.text, {}):
            if _by_keyword(current.meaning, new.word, _positional(new)) == call:
                yield example._replace(meaning=current.meaning)


def _positional(unit: Unit) -> list[str]:
    arguments = getattr(unit.node, "args", None)
    names = [parameter.arg for parameter in (*arguments.posonlyargs, *arguments.args)] if arguments else []
    return [name for name in names if name not in ("self", "cls")]


def _by_keyword(meaning: str, function: str, parameters: list[str]) -> str:
    with suppress(SyntaxError, ValueError, RecursionError):
        tree = ast.parse(meaning)
        for node in ast.walk(tree):
            match node:
                case ast.Call(ast.Name(name) | ast.Attribute(attr=name), given) if name == function:
                    named = [ast.keyword(*value) for value in zip(parameters, given, strict=False)]
                    node.keywords = sorted([*named, *node.keywords], key=lambda keyword: keyword.arg or "")
                    node.args = given[len(named) :]
        return ast.unparse(tree)
    return meaning


def _take(held: Counter[_Key], example: _Example, *also: Counter[_Key]) -> bool:
    for flags in (example.flags, frozenset()):
        if held[key := (example.meaning, example.expected, flags)] > 0:
            for counter in (held, *also):
                counter[key] -= 1
            return True
    return False


def _change(
    old: _Docstring, partner: Unit | None, new: _Docstring | None, example: _Example, alias: _Example
) -> Weakening:
    others = _examples(new.text, {}) if new else []
    alike = [other for other in others if other.meaning in (example.meaning, alias.meaning)]
    today = next((other for other in alike if other.flags - example.flags), alike[-1] if alike else None)
    evidence = {"change": "removed", "example": example.source, "expected": example.expected}
    if today and (flags := today.flags - example.flags):
        evidence["change"], what = "skipped", f"gained +{min(flags)}"
    elif today and today.expected != example.expected:
        evidence |= {"change": "expectation", "now_expected": today.expected}
        what = f"expected {example.expected or 'no output'}, and now expects {today.expected or 'no output'}"
    else:
        what = "was removed"
    subject = partner.subject if partner else old.subject
    location = Location(partner.file.path, partner.function.line, 1) if partner else Location(old.path)
    after = (today.expected, sorted(today.flags)) if today else ""
    identity = change_id(DOCTEST, old.subject, example.source, example.expected, after)
    # Another exact value asks for no less, if the code's behaviour changed with it.
    is_exact = evidence["change"] == "expectation" and "..." not in evidence["now_expected"]
    message = f"the doctest `{example.source}` {what}"
    return Weakening(DOCTEST, subject, message, identity, location, evidence, excused_by=_DECLARED * is_exact)


def _renamed_parameters(old: Unit | None, new: Unit | None) -> dict[str, str]:
    before, after = (parameters_of(old), parameters_of(new)) if old and new else ([], [])
    return {first: second for first, second in zip(before, after, strict=False) if first not in after}


def _docstrings(sources: Sources, path: str) -> Iterator[_Docstring]:
    if ">>>" in (text := ast.get_docstring(sources[path].tree) or ""):
        yield _Docstring(path, path, text, None)
    for unit in sources[path].units:
        if isinstance(unit.node, DEFINITIONS) and ">>>" in (text := ast.get_docstring(unit.node) or ""):
            yield _Docstring(unit.subject, path, text, unit)


def _examples(text: str, renames: Mapping[str, str]) -> list[_Example]:
    """Imports and assignments check nothing themselves. An assignment counts as part of each example that uses it."""

    def renamed(written: str) -> str:
        def today(dotted: re.Match[str]) -> str:
            return renames.get(dotted[0]) or ".".join(renames.get(word, word) for word in dotted[0].split("."))

        return re.sub(r"\w+(?:\.\w+)*", today, written) if renames else written

    try:
        parsed = doctest.DocTestParser().get_examples(text)
    except ValueError:
        return []  # it runs no example
    examples = []
    variables: dict[str, str] = {}
    for example in parsed:
        meaning = _meaning(renamed(example.source), variables)
        expected = "\n".join(line.rstrip() for line in renamed(example.exc_msg or example.want).splitlines())
        if example.exc_msg:  # its module's name may have changed with a move
            expected = re.sub(r"^(?:\w+\.)+(?=\w)", "", expected)
        if meaning or expected:
            flags = frozenset(name for flag, name in _LOOSENING.items() if example.options.get(flag))
            source = re.sub(r"\s*#\s*doctest:.*", "", example.source).strip()
            examples.append(_Example(source, meaning, expected, flags))
    return examples


def _rebound(statement: ast.stmt) -> Iterator[tuple[str, str]]:
    """Names that stand for something else in the examples that follow, as one that hides the function does."""
    match statement:
        case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name):
            yield name, f"_defined_{name}"
        case ast.AnnAssign(ast.Name(name), _, ast.expr() as value):
            yield name, f"_{digest(ast.unparse(value))}"
        case ast.Import(names) | ast.ImportFrom(_, names):
            yield from ((name.asname, name.name) for name in names if name.asname)


def _meaning(source: str, variables: dict[str, str]) -> str:
    with suppress(SyntaxError, ValueError, RecursionError):
        tree = ast.parse(source)
        for node in ast.walk(tree):
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
                node.id = variables.get(node.id, node.id)
        match tree.body:
            case [ast.Assign(targets=[ast.Name(name)], value=value)]:
                is_literal = not any(isinstance(node, ast.Name | ast.Call) for node in ast.walk(value))
                variables[name] = ast.unparse(value) if is_literal else f"_{digest(ast.unparse(value))}"
                return ""
        variables.update(pair for statement in tree.body for pair in _rebound(statement))
        return "\n".join(
            ast.unparse(statement) for statement in tree.body if not isinstance(statement, ast.Import | ast.ImportFrom)
        )
    return source
