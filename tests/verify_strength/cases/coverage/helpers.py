"""Model-written. It has no checks, and is reached only from another file."""


def sign(n: int) -> int:
    if n < 0:
        return -1  # unreached
    return 1


def unused() -> int:
    return 0  # unreached
