"""The guard's part of the instructions for coding agents."""


def text() -> str:
    return '''\
## Python: contract, code, guard

1. Write the signature, `@pre`, `@post` and a doctest. `invar guard -c` checks them before there is a body.
2. Write the body.
3. Run `invar guard` after every edit. You are done when it exits with 0. `unchecked` is not a pass.

A contract checks its own function, in any file. The rules of the core and the shell apply where the settings say:

```toml
[tool.invar.guard]
core_paths = ["shop/core"]
shell_paths = ["shop/shell"]
```

**Core** is pure logic: no files, network, clock or randomness. Each function has types, a contract
and a doctest. `@raises(ValueError)` declares an exception; any other is a bug.

```python
# shop/core/prices.py
from invar_runtime import post, pre


@pre(lambda cents, people: cents >= 0 and people > 0)
@post(lambda result, cents, people: 0 <= cents - result * people < people)
def share(cents: int, people: int) -> int:
    """
    >>> share(100, 3)
    33
    """
    return cents // people
```

**Shell** does the I/O, checks input before it calls the core, and returns a `Result`. The core never
imports it.

```python
# shop/shell/bills.py
from pathlib import Path

from returns.result import Failure, Result, Success

from shop.core.prices import share


def read_half(bill: Path) -> Result[int, str]:
    try:
        cents = int(bill.read_text())
    except (OSError, ValueError) as error:
        return Failure(str(error))
    return Success(share(cents, 2)) if cents >= 0 else Failure("negative bill")
```

**A counterexample** is a real call that you can paste and run. With `people >= 0` in `@pre` above, the guard reports
`undeclared_exception` for `share(0, 0)`. If a caller may pass that input, fix the body. Only if none may, rule it out
in `@pre`. `invar rules missing_contract` explains that rule; so for any other.

**Never weaken a contract to get a pass.** Nor delete a doctest, add an escape or relax a setting for one. If a contract
is wrong, say why and ask. Only a person may use `--update-baseline`, which hides findings.
'''
