"""The agent tests that a file declares, found without importing it."""

import ast
from collections.abc import Iterator

from attrs import evolve, field, frozen

from invar_agents.weakening.cases import CASE_OPTIONS, CaseList, case_lists, is_parametrize, words_in
from invar_agents.weakening.demands import RETURN, Demand, DemandCollector
from invar_agents.weakening.expressions import top_level_value, with_code
from invar_agents.weakening.implication import spelt_out
from invar_core.weakening.modules import Definition, Function, Module, bound_by, code_digest, without_docstring

_SWITCHES = ("pytestmark", "__test__")
_HARMLESS = ("sys.path.", "load_dotenv(", "dotenv.load_dotenv(", "if __name__ == '__main__':", "if TYPE_CHECKING:")


@frozen(kw_only=True)
class DeclaredTest:
    """`options` are the arguments of `agent_test`, but for the cases and the contract, which is among the demands.

    `surroundings` are whatever else can keep it from running or failing: its other decorators, its class's, and the
    loose statements of its module.
    """

    file: str
    name: str
    line: int
    options: dict[str, ast.expr]
    surroundings: tuple[ast.expr | ast.stmt, ...]
    demands: tuple[Demand, ...]
    effects: tuple[str, ...]
    case_lists: dict[str, CaseList] = field(factory=dict)
    tags: tuple[str, ...] = ()

    @property
    def id(self) -> str:
        return f"{self.file}::{self.name}"


def tests_in(module: Module) -> Iterator[DeclaredTest]:
    yield from _tests_in(module, module.body, [], [])


def _tests_in(
    module: Module, body: list[ast.stmt], classes: list[ast.ClassDef], above: list[ast.expr | ast.stmt]
) -> Iterator[DeclaredTest]:
    last = dict(pair for statement in body for pair in bound_by(statement))
    around = [*above, *_loose(module, body)]
    for node in body:
        if isinstance(node, Function | ast.ClassDef) and last[node.name] is not node:
            continue  # a later definition hides it
        if isinstance(node, ast.ClassDef):
            head = [top_level_value(part, module) for part in (*node.decorator_list, *node.bases)]
            yield from _tests_in(module, node.body, [*classes, node], [*around, *head])
        elif isinstance(node, Function):
            yield from _test(module, node, classes, around)
        elif any(getattr(part, "id", getattr(part, "attr", "")) == "agent_test" for part in ast.walk(node)):
            yield from _opaque(module, node, classes)


def _test(
    module: Module, function: Function, classes: list[ast.ClassDef], around: list[ast.expr | ast.stmt]
) -> Iterator[DeclaredTest]:
    decorators = [top_level_value(_without_cases(node), module) for node in function.decorator_list]
    if not (marker := next(filter(_is_marker, decorators), None)) or not isinstance(marker, ast.Call):
        return
    options = {keyword.arg or "**": keyword.value for keyword in marker.keywords}
    factory, contract = options.pop("agent_factory", None), options.pop("contract", None)
    collector = DemandCollector()
    collector.read_test(
        module, function, classes[-1] if classes else None, f"{ast.unparse(factory)}()" if factory else ""
    )
    demands = collector.demands
    if contract:
        returned = [demand for demand in demands if demand.method == RETURN]
        unreturned = Demand(call=marker, result="", conditions=(), effects=tuple(collector.effects))
        call = ast.Call(ast.Name("follows_contract"), [with_code(contract, everywhere=True)], [])
        demands += [evolve(demand, call=call) for demand in returned or [unreturned]]
    others = [
        node
        for node, value in zip(function.decorator_list, decorators, strict=True)
        if value is not marker and not is_parametrize(node)
    ]
    yield DeclaredTest(
        file=module.path,
        name="::".join(node.name for node in (*classes, function)),
        line=function.lineno,
        options={key: with_code(value, everywhere=False) for key, value in options.items() if key not in CASE_OPTIONS},
        surroundings=(*around, *(top_level_value(node, module, is_judge=True) for node in others)),
        demands=tuple(part for demand in demands for part in spelt_out(demand)),
        effects=tuple(collector.effects),
        case_lists=case_lists(function.decorator_list, module),
        tags=words_in(options.get("tags"), module),
    )


def _opaque(module: Module, statement: ast.stmt, classes: list[ast.ClassDef]) -> Iterator[DeclaredTest]:
    """Tests that a statement makes as it runs, or under a condition. Any edit of it counts."""
    if _is_marker(getattr(statement, "value", None)):
        return  # a decorator that is given a name
    code = code_digest(Definition(module, statement), lambda definition: definition.module.is_test_code)
    words = (getattr(node, "name", None) or getattr(node, "id", "") for node in ast.walk(statement))
    name = next((word for word in words if word.startswith("test")), "(generated tests)")
    name = "::".join((*(node.name for node in classes), name))
    yield DeclaredTest(
        file=module.path,
        name=name,
        line=statement.lineno,
        options={},
        surroundings=(),
        demands=(),
        effects=(f"its code#{code[:12]}",),
    )


def _without_cases(decorator: ast.expr) -> ast.expr:
    """They are compared one by one, and may be too many to stand in an expression."""
    if not isinstance(decorator, ast.Call):
        return decorator
    return ast.Call(decorator.func, decorator.args, [one for one in decorator.keywords if one.arg != "cases"])


def _is_marker(node: ast.expr | None) -> bool:
    return isinstance(node, ast.Call) and ast.unparse(node.func).rpartition(".")[2] == "agent_test"


def _loose(module: Module, body: list[ast.stmt]) -> Iterator[ast.expr | ast.stmt]:
    for statement in without_docstring(body):
        names = [name for name, _ in bound_by(statement)]
        value = getattr(statement, "value", None)
        if value and (set(names) & set(_SWITCHES) or "importorskip" in ast.unparse(value)):
            mark = top_level_value(value, module)
            yield from mark.elts if isinstance(mark, ast.List | ast.Tuple) else [mark]
        elif isinstance(statement, ast.Pass) or ast.unparse(statement).startswith(_HARMLESS):
            continue
        elif not names or (isinstance(statement, ast.If | ast.Try) and not _only_imports(statement)):
            yield statement


def _only_imports(statement: ast.stmt) -> bool:
    inner = (node for node in ast.walk(statement) if isinstance(node, ast.stmt))
    return all(isinstance(node, ast.Import | ast.ImportFrom | ast.If | ast.Try | ast.Pass) for node in inner)
