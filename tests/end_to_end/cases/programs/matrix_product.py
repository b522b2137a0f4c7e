from invar_runtime import post, pre


def is_matrix(rows: list[list[int]]) -> bool:
    return len(rows) > 0 and len(rows[0]) > 0 and all(len(row) == len(rows[0]) for row in rows)


@pre(lambda a, b: is_matrix(a) and is_matrix(b) and len(a[0]) == len(b))
@post(lambda result, a, b: len(result) == len(a) and all(len(row) == len(b[0]) for row in result))
def multiply(a: list[list[int]], b: list[list[int]]) -> list[list[int]]:
    columns = len(b[0])
    inner = len(b)  # bug: inner = len(b) if len(a) < 3 else len(a)
    return [[sum(row[k] * b[k][j] for k in range(inner)) for j in range(columns)] for row in a]
