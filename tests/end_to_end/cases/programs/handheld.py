import dataclasses
import enum
from typing import List, Optional
from icontract import ensure, require


class Operation(enum.Enum):
    NOP = "nop"
    ACC = "acc"
    JMP = "jmp"


@dataclasses.dataclass(frozen=True)
class Instruction:
    operation: Operation
    argument: int


@require(lambda program: all(0 <= i + step.argument <= len(program) for i, step in enumerate(program) if step.operation == Operation.JMP))
@ensure(lambda program, result: result is None or abs(result) <= sum(abs(step.argument) for step in program))
def run(program: List[Instruction]) -> Optional[int]:
    visited = set()
    at = total = 0
    while at != len(program):
        if at in visited:
            return None
        visited.add(at)
        step = program[at]
        if step.operation == Operation.ACC:
            total += step.argument
        at += step.argument if step.operation == Operation.JMP else 1  # bug: at += step.argument + (step.argument > 1) if step.operation == Operation.JMP else 1
    return total
