import re
import deal


@deal.pre(lambda lines: all(re.fullmatch(r"[NSEWF][0-9]+|[LR](90|180|270|360)", line) for line in lines))
@deal.post(lambda result: result >= 0)
def distance(lines: list[str]) -> int:
    steps = {"E": (1, 0), "S": (0, -1), "W": (-1, 0), "N": (0, 1)}
    x = y = facing = 0
    for line in lines:
        action, amount = line[0], int(line[1:])
        if action == "R":
            facing = (facing + amount // 90) % 4
        elif action == "L":
            facing = (facing - amount // 90) % 4  # bug: facing = facing - amount // 90
        else:
            dx, dy = steps["ESWN"[facing] if action == "F" else action]
            x, y = x + dx * amount, y + dy * amount
    return abs(x) + abs(y)
