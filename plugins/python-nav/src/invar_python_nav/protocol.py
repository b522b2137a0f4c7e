"""Navigation's part of the instructions for coding agents."""


def text() -> str:
    return """\
## Finding your way in Python

```sh
invar map --top 10                     # the most used symbols
invar sig shop/core/prices.py          # signatures and contracts, without bodies
invar refs shop/core/prices.py::share  # every use; read them before you change a contract
```
"""
