"""How a version of an agent test asks for less than an earlier one."""

import ast
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from invar_agents.baselines import some_of
from invar_agents.settings import AgentSettings
from invar_agents.weakening.cases import CaseList
from invar_agents.weakening.declared import DeclaredTest
from invar_agents.weakening.demands import ASSERT, RETURN, Demand
from invar_agents.weakening.expressions import readable
from invar_agents.weakening.implication import implies

_SKIPS = re.compile(r"\b(?:skip|skipif|skipIf|skipUnless|xfail|importorskip|expectedFailure|SkipTest)\b|^False$")
_MAX_SHOWN = 200


class Difference(NamedTuple):
    """One that is not `is_weaker` cannot be judged."""

    change: str
    message: str
    is_weaker: bool


def differences(
    old: DeclaredTest, new: DeclaredTest, settings: tuple[AgentSettings, AgentSettings]
) -> Iterator[Difference]:
    yield from _options(old, new, settings)
    yield from _surroundings(old, new)
    yield from _cases(old, new)
    added = [effect for effect in new.effects if effect not in old.effects]
    if skips := [effect for effect in added if _SKIPS.search(effect)]:
        yield Difference("skip", f"it may now be skipped, by {_shown(skips[0])}", True)
    lost = [demand for demand in old.demands if not any(_is_kept(demand, later) for later in new.demands)]
    # Those that are still written, but may now be about another run, or never be reached.
    moved = [demand for demand in lost if demand.method == RETURN or any(_is_like(demand, one) for one in new.demands)]
    fresh = [demand for demand in new.demands if not any(_is_like(demand, earlier) for earlier in old.demands)]
    for demand in (demand for demand in lost if demand not in moved):
        instead = next((f"; it asserts {_written(one)}" for one in fresh if one.method == demand.method), "")
        yield Difference("assertion", f"it no longer asserts {_written(demand)}{instead}", True)
    if not skips and (moved or new.effects[: len(old.effects)] != old.effects):
        yield Difference("rewritten", _rewritten(new, moved, added), False)


def _cases(old: DeclaredTest, new: DeclaredTest) -> Iterator[Difference]:
    for names, before in old.case_lists.items():
        after = new.case_lists.get(names, CaseList())
        if before.code != after.code:
            cause = f"cannot be read: {after.problem}" if after.problem else "come from code or data that was changed"
            yield Difference("cases", f"its cases {cause.removesuffix('.')}", False)
            continue
        kept = {case.content for case in after.cases.values()}
        lost = [name for name, case in before.cases.items() if case.content not in kept]
        if dropped := [name for name in lost if name not in after.cases]:
            yield Difference("case_removed", f"it no longer has the cases {some_of(dropped)}", True)
        if edited := [name for name in lost if name in after.cases]:
            yield Difference("case_edited", f"these cases were edited: {some_of(edited)}", False)
    for names in new.case_lists.keys() - old.case_lists.keys():
        yield Difference("cases", f"its parameter {names} now comes from cases", False)


def _is_kept(old: Demand, new: Demand) -> bool:
    is_reached = new.effects == old.effects and new.conditions in (old.conditions, ())
    return is_reached and new.result == old.result and implies(new.call, old.call)


def _is_like(old: Demand, new: Demand) -> bool:
    return _written(old) == _written(new) or implies(new.call, old.call)


def _rewritten(new: DeclaredTest, moved: list[Demand], added: list[str]) -> str:
    for demand in moved:
        later = next((one for one in new.demands if _is_like(demand, one)), None)
        if later and later.result != demand.result:
            return f"it now judges {_shown(later.result)}, in place of {_shown(demand.result)}"
        if later and later.conditions != demand.conditions:
            return f"{_written(demand)} now stands under other conditions"
        if later and later.effects == demand.effects:
            return f"code or data that {_written(demand)} uses was changed"
    return f"its steps were changed{f', and now include {_shown(added[0])}' if added else ''}"


def _options(
    old: DeclaredTest, new: DeclaredTest, settings: tuple[AgentSettings, AgentSettings]
) -> Iterator[Difference]:
    for key in sorted(old.options.keys() | new.options.keys()):
        written = [ast.unparse(test.options[key]) if key in test.options else "None" for test in (old, new)]
        if written[0] == written[1]:
            continue
        before, after = (_option(key, text, used) for text, used in zip(written, settings, strict=True))
        is_known = key in ("runs", "timeout") and all(isinstance(value, int | float) for value in (before, after))
        if not is_known or (after < before if key == "runs" else after > before):
            yield Difference(key, f"{key} went from {_shown(str(before))} to {_shown(str(after))}", is_known)


def _option(key: str, text: str, settings: AgentSettings) -> Any:
    if text == "None" and key in ("runs", "timeout"):
        return getattr(settings, key)
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError):
        return text


def _surroundings(old: DeclaredTest, new: DeclaredTest) -> Iterator[Difference]:
    before, after = ({ast.unparse(node): node for node in test.surroundings} for test in (old, new))
    for text, node in after.items():
        if text in before or any(_has_more_cases(node, earlier) for earlier in before.values()):
            continue
        if _SKIPS.search(text):
            yield Difference("skip", f"it may now be skipped, by {_shown(text)}", True)
        elif not _is_label(text):
            yield Difference("rewritten", f"it now stands under {_shown(text)}", False)
    for text, node in before.items():
        is_kept = text in after or any(_has_more_cases(later, node) for later in after.values())
        if not is_kept and text.startswith("pytest.mark.") and not (_is_label(text) or _SKIPS.search(text)):
            yield Difference("rewritten", f"it lost {_shown(text)}", False)


def _is_label(text: str) -> bool:
    """A mark such as `slow`, which does nothing by itself."""
    return bool(re.fullmatch(r"pytest\.mark\.\w+", text))


def _has_more_cases(new: ast.AST, old: ast.AST) -> bool:
    match old, new:
        case ast.Call(ast.Attribute(attr="parametrize"), [names, ast.List(cases) | ast.Tuple(cases)]), ast.Call(
            ast.Attribute(attr="parametrize"), [same, ast.List(more) | ast.Tuple(more)]
        ):
            return ast.unparse(names) == ast.unparse(same) and set(map(ast.unparse, cases)) <= set(
                map(ast.unparse, more)
            )
    return False


def _written(demand: Demand) -> str:
    if demand.method == RETURN:
        return "its result"
    return _shown(ast.unparse(demand.call.args[0] if demand.method == ASSERT else demand.call))


def _shown(text: str) -> str:
    text = " ".join(readable(text).split())
    return text if len(text) <= _MAX_SHOWN else f"{text[: _MAX_SHOWN // 2]}…{text[-_MAX_SHOWN // 2 :]}"
