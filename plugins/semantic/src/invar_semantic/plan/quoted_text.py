"""SQLite reads a name in double quotes as text where no column has it. That also hides a misspelt column."""

from collections.abc import Callable, Iterable, Sequence
from difflib import get_close_matches

from sqlglot import exp

_MARK = "is_double_quoted"
_TESTS = (exp.EQ, exp.NEQ, exp.LT, exp.LTE, exp.GT, exp.GTE, exp.NullSafeEQ, exp.NullSafeNEQ, exp.Is)
_ARITHMETIC = (exp.Add, exp.Sub, exp.Mul, exp.Div, exp.Mod, exp.Neg)
_LEAVE_ITS_PLACE = (exp.Paren, exp.Lower, exp.Upper, exp.Trim, exp.Cast, exp.Collate, exp.Tuple)
_READ_DATES = (exp.Date, exp.TsOrDsToTimestamp, exp.TsOrDsToDate)


def mark_double_quotes(tree: exp.Expr, sql: str) -> None:
    """The parser does not keep which of SQLite's three kinds of quotes a name had."""
    for name in tree.find_all(exp.Identifier) if '"' in sql else ():
        if name.quoted and "start" in name.meta and sql[name.meta["start"]] == '"':
            name.meta[_MARK] = True


def is_text(node: exp.Column, known: Sequence[str], is_known: Callable[[exp.Column], bool]) -> bool:
    """Whether a name that no column has stands where a value would. `known` are the names of the columns in sight."""
    if node.table or not node.this.meta.get(_MARK):
        return False
    if not any(letter.isalpha() for letter in node.name):
        return True
    place: exp.Expr = node
    while isinstance(place.parent, _LEAVE_ITS_PLACE) and (
        place.arg_key == "this" or isinstance(place.parent, exp.Tuple)
    ):
        place = place.parent
    parent, is_first = place.parent, place.arg_key == "this"
    if isinstance(parent, _TESTS) and is_first:
        return any(map(is_known, parent.expression.find_all(exp.Column))) and not parent.expression.find(exp.Query)
    if isinstance(parent, _TESTS):
        is_join_key = isinstance(parent.find_ancestor(exp.Join, exp.Select), exp.Join) and _is_misspelt(node, known)
        return bool(parent.this.find(exp.Column, exp.AggFunc)) and not is_join_key
    if isinstance(parent, exp.In) and is_first:
        return any(is_known(column) for option in parent.expressions for column in option.find_all(exp.Column))
    if isinstance(parent, exp.Predicate):
        return not is_first
    if isinstance(parent, exp.If) and is_first:
        return False
    if isinstance(parent, _ARITHMETIC) or (isinstance(parent, exp.AggFunc) and is_first):
        return False
    if isinstance(parent, _READ_DATES) and is_first:
        return node.name.lower() == "now"
    if isinstance(parent, exp.Func) and is_first and not isinstance(parent, exp.Anonymous):
        return False
    # A label of a union's arm, a result of CASE or a function's argument may be either, so its spelling decides.
    if isinstance(parent, exp.Alias | exp.Select):
        is_open = isinstance(node.parent_select and node.parent_select.parent, exp.SetOperation)
        is_open = is_open and (isinstance(parent, exp.Alias) or len(parent.expressions) > 1)
    else:
        is_open = isinstance(parent, exp.Func | exp.DPipe | exp.Values | exp.Escape)
    is_result = place.arg_key in ("true", "false", "default")
    if is_result and isinstance(node.find_ancestor(exp.AggFunc, exp.Select), exp.Sum | exp.Avg):
        return False
    return is_open and not isinstance(parent, exp.Connector) and not _is_misspelt(node, known)


def _is_misspelt(node: exp.Column, known: Sequence[str]) -> bool:
    """Closer than a suggestion need be, since "Yes" is no misspelling of Year."""
    return bool(get_close_matches(node.name.casefold(), map(str.casefold, known), n=1, cutoff=0.8))


def with_single_quotes(sql: str, nodes: Iterable[exp.Column]) -> str:
    """The rest of the query stays as it was written."""
    spans = {node.this.meta["start"]: (node.this.meta["end"], node.name) for node in nodes}
    parts, done = [], 0
    for start, (end, text) in sorted(spans.items()):
        parts += [sql[done:start], exp.Literal.string(text).sql("sqlite")]
        done = end + 1
    return "".join([*parts, sql[done:]])
