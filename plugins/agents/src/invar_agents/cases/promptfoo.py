"""The assertions that a case in promptfoo's format carries. One that cannot be applied leaves the run unchecked."""

import csv
import json
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import Any, TypeAlias

from invar_agents.assertion_chain import Assertion, compared
from invar_agents.assertion_records import AssertionRecord, BehaviorAssertionError, NotChecked
from invar_agents.assertions import Expectation
from invar_agents.cases.dataset import Case
from invar_agents.cases.files import FILE_PREFIX
from invar_agents.evidence import why_cut_short, why_partial
from invar_agents.matching import shown
from invar_agents.observation import observing
from invar_agents.result import AgentResult
from invar_agents.values import as_text
from invar_core import describe_exception

Graders: TypeAlias = Mapping[str, Callable[[Any], Assertion]]

_COLUMN = re.compile(r"__expected\d*", re.IGNORECASE)
_TYPED_CELL = re.compile(r"([a-z][\w-]*)(?:\(([\d.]+)\))?(?::(.*))?", re.DOTALL)
_VARIABLE = re.compile(r"\{\{\s*(\w+)\s*\}\}")
# A cell without one of promptfoo's types is the very reply, as in `note: paid`.
_OTHER_TYPES = re.compile(
    r"(?:is|contains|model-graded|context|trace|rouge|perplexity)-.+|.+-(?:rubric|relevance|eval|reason|count|match)"
    r"|javascript|python|ruby|fn|eval|grade|similar|factuality|levenshtein|bleu|gleu|meteor|perplexity|webhook"
    r"|classifier|moderation|guardrails|trajectory|select-best|tool-call-f1|skill-used|file"
)
_UNDERSTOOD_KEYS = {"type", "value", "threshold", "metric", "weight"}


def _items(value: Any) -> list[str]:
    items = value if isinstance(value, list) else next(csv.reader([str(value)], skipinitialspace=True), [])
    if not (texts := [text for item in items if (text := str(item) if isinstance(value, list) else item.strip())]):
        raise ValueError("it lists no value")
    return texts


def _text(value: Any) -> str:
    if not isinstance(value, str | int | float) or value == "":
        raise ValueError("its value must be a text or a number")
    return json.dumps(value) if isinstance(value, bool) else str(value)


def _equals(reply: str, value: Any) -> bool:
    if not isinstance(value, dict | list):
        return reply == (value if value == "" else _text(value))
    return _is_json(reply, None) and json.loads(reply) == value


def _is_json(reply: str, schema: Any) -> bool:
    if schema:
        raise ValueError("Invar does not apply a JSON schema")
    with suppress(ValueError):
        json.loads(reply)
        return True
    return False


_ON_THE_REPLY: dict[str, Callable[[str, Any], bool]] = {
    "equals": _equals,
    "contains": lambda reply, value: _text(value) in reply,
    "icontains": lambda reply, value: _text(value).lower() in reply.lower(),
    "contains-all": lambda reply, value: all(item in reply for item in _items(value)),
    "contains-any": lambda reply, value: any(item in reply for item in _items(value)),
    "icontains-all": lambda reply, value: all(item.lower() in reply.lower() for item in _items(value)),
    "icontains-any": lambda reply, value: any(item.lower() in reply.lower() for item in _items(value)),
    "starts-with": lambda reply, value: reply.startswith(_text(value)),
    "regex": lambda reply, value: re.search(_text(value), reply) is not None,
    "is-json": _is_json,
}
# The factor from the result's unit to promptfoo's.
_FIGURES = {"latency": 1000, "cost": 1}


def check_case(case: object, result: AgentResult, graders: Graders) -> list[AssertionRecord]:
    if not isinstance(case, Case) or not (written := list(_assertions(case, graders))):
        return []
    if obstacle := _why_not_as_written(case):
        return [AssertionRecord("assert", None, f"not checked: {obstacle}")]
    records = []
    for assertion in written:
        kind = str(assertion.get("type", "assert"))
        try:
            records += _checked(kind, assertion, case, result, graders)
        except Exception as error:  # also what a grader raises, which is not the agent's fault
            cause = str(error) if type(error) is ValueError else describe_exception(error)
            records.append(AssertionRecord(kind, None, f"not checked: the case's {kind} assertion: {cause}."))
    return records


def _assertions(case: Case, graders: Graders) -> Iterator[Mapping[str, Any]]:
    listed = case.get("assert")
    for assertion in listed if isinstance(listed, list) else [listed] if isinstance(listed, dict) else ():
        if isinstance(assertion, dict) and assertion.get("weight") != 0:
            yield assertion
    for column, cell in case.items():
        if _COLUMN.fullmatch(str(column)) and (text := str(cell or "").strip()):
            yield _from_cell(text, graders)


def _from_cell(text: str, graders: Graders) -> dict[str, Any]:
    if match := _TYPED_CELL.fullmatch(text):
        kind, threshold, value = match.groups()
        plain = kind.removeprefix("not-")
        is_known = plain in _ON_THE_REPLY or plain in _FIGURES or kind in graders or _OTHER_TYPES.fullmatch(plain)
        if is_known and (value is not None or threshold or "-" in kind):
            return {"type": kind, "value": (value or "").strip(), "threshold": threshold}
    return {"type": "equals", "value": text}


def _why_not_as_written(case: Case) -> str:
    """What promptfoo would have done to the input or the reply, and Invar has not."""
    options, variables = (part if isinstance(part := case.get(name), dict) else {} for name in ("options", "vars"))
    if changes := [name for name in ("transform", "transformVars", "postprocess") if options.get(name)]:
        return f"the case has the option {changes[0]}. Do that in the test, and remove the option."
    if files := [name for name, value in (variables or case).items() if str(value).startswith(FILE_PREFIX)]:
        return f"the case's {files[0]} starts with {FILE_PREFIX}. Give the path alone, and read the file in the test."
    return ""


def _checked(
    kind: str, assertion: Mapping[str, Any], case: Case, result: AgentResult, graders: Graders
) -> list[AssertionRecord]:
    plain, is_negated = kind.removeprefix("not-"), kind.startswith("not-")
    if not (kind in graders or plain in _ON_THE_REPLY or plain in _FIGURES):
        raise ValueError(f"Invar has no such type. Give agent_test graders={{{kind!r}: …}}")
    if unknown := sorted(assertion.keys() - _UNDERSTOOD_KEYS - ({"provider"} if kind in graders else set())):
        raise ValueError(f"Invar does not apply its {unknown[0]}")
    value = _filled(assertion.get("value"), case)
    if kind in graders:
        return _graded(kind, graders[kind](value), result)
    if plain in _FIGURES:
        if (figure := getattr(result, plain)) is None or assertion.get("threshold") is None:
            raise ValueError(f"it needs a threshold, and a run whose {plain} is known")
        figure, limit = figure * _FIGURES[plain], float(assertion["threshold"])
        return [
            compared(kind, (figure <= limit) != is_negated, f"{plain}_exceeded", f"{kind} {limit:g}", f"{figure:g}")
        ]
    if doubt := why_partial(result, ["replies"]) or ("" if result.has_reply else "the reply was not recorded"):
        raise ValueError(doubt.removesuffix("."))
    reply = as_text(result.final_output)
    if (passed := _ON_THE_REPLY[plain](reply, value) != is_negated) and (error := why_cut_short(result)):
        raise ValueError(error)
    return [compared(kind, passed, "output_mismatch", f"{kind} {shown(value)}" if value else kind, shown(reply))]


def _graded(kind: str, assertion: Assertion, result: AgentResult) -> list[AssertionRecord]:
    # Within the run's own observation, where a judge's request is recorded, replayed and charged to the budget.
    try:
        found = assertion(result)
    except (BehaviorAssertionError, NotChecked) as error:
        return error.records
    verdict = compared(kind, found, "assertion_failed", "True", str(found)) if isinstance(found, bool) else found
    with observing():
        return Expectation(result, collect=True).satisfies(lambda _: verdict).records


def _filled(value: Any, case: Case) -> Any:
    """With the case's fields in place of `{{name}}`."""
    if isinstance(value, list):
        return [_filled(item, case) for item in value]
    if not isinstance(value, str):
        return value
    if value.startswith(FILE_PREFIX) or re.search(r"\{\{|\{%", _VARIABLE.sub("", value)):
        raise ValueError("its value names a file, or has a template other than {{name}}")
    return _VARIABLE.sub(lambda match: str(case[match[1]]), value)
