"""Shortening JSON data, with a count of all that is left out."""

from typing import Any, TypeAlias

from invar_runtime import post, pre

Value: TypeAlias = "bool | int | float | str | list[Value] | dict[str, Value] | None"
Capped: TypeAlias = dict[str, dict[str, int]]


def _counts_what_is_gone(result: tuple[dict[str, Any], Capped], data: dict[str, Value]) -> bool:
    kept, capped = result
    for pointer, counts in capped.items():
        whole: Any = data
        for key in pointer.split("/")[1:]:
            whole = whole[int(key) if isinstance(whole, list) else key.replace("~1", "/").replace("~0", "~")]
        if not counts["shown"] < counts["total"] == len(whole):
            return False
    return bool(capped) or kept == data


@pre(lambda max_items, max_text: max_items >= 1 and (max_text is None or max_text >= 1))
@post(lambda result, data: result[0].keys() == data.keys(), _counts_what_is_gone)
def cut(data: dict[str, Value], max_items: int, max_text: int | None) -> tuple[dict[str, Any], Capped]:
    """What is kept, and the counts by JSON Pointer. A table loses rows, never columns.

    >>> cut({"a/~": ["abc", "d"], "b": "ab"}, 1, 2)
    ({'a/~': ['ab…'], 'b': 'ab'}, {'/a~1~0': {'shown': 1, 'total': 2}, '/a~1~0/0': {'shown': 2, 'total': 3}})
    >>> cut({"columns": ["x", "y"], "rows": [[1, 2], [3, 4]]}, 1, None)
    ({'columns': ['x', 'y'], 'rows': [[1, 2]]}, {'/rows': {'shown': 1, 'total': 2}})
    """
    capped: Capped = {}

    def start(whole: Any, length: int, pointer: str) -> Any:
        if len(whole) > length:
            capped[pointer] = {"shown": length, "total": len(whole)}
        return whole[:length]

    def shortened(value: Any, pointer: str, *, is_row: bool = False) -> Any:
        if isinstance(value, dict):
            return {
                key: shortened(child, f"{pointer}/{key.replace('~', '~0').replace('/', '~1')}", is_row=key == "columns")
                for key, child in value.items()
            }
        if isinstance(value, list):
            kept = value if is_row else start(value, max_items, pointer)
            is_table = pointer.endswith("/rows")
            return [shortened(child, f"{pointer}/{index}", is_row=is_table) for index, child in enumerate(kept)]
        if isinstance(value, str) and max_text and len(value) > max_text:
            return start(value, max_text, pointer) + "…"
        return value

    return shortened(data, ""), capped
