import re
import deal

TOKEN = re.compile(r"[0-9]{1,3}|[-+*]")


def is_well_formed(tokens: list[str]) -> bool:
    depth = 0
    for token in tokens:
        if not TOKEN.fullmatch(token):
            return False
        depth += 1 if token.isdigit() else -1
        if depth < 1:
            return False
    return depth == 1


def value(tokens: list[str]) -> int:
    stack: list[int] = []
    for token in tokens:
        if token.isdigit():
            stack.append(int(token))
        else:
            right, left = stack.pop(), stack.pop()
            stack.append({"+": left + right, "-": left - right, "*": left * right}[token])
    return stack[0]


@deal.pre(lambda tokens: is_well_formed(tokens))
@deal.ensure(lambda tokens, result: eval(result) == value(tokens))
def to_infix(tokens: list[str]) -> str:
    stack: list[str] = []
    for token in tokens:
        if token.isdigit():
            stack.append(str(int(token)))
        else:
            right, left = stack.pop(), stack.pop()
            stack.append(f"({left} {token} {right})")  # bug: stack.append(f"{left} {token} {right}" if token == "+" else f"({left} {token} {right})")
    return stack[0]
