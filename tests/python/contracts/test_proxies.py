"""A module may hold proxies, such as Flask's `request` and Django's `settings`, that raise when they are inspected."""

SOURCE = '''
from dataclasses import dataclass
from invar_runtime import post, pre

class Unbound:
    def __call__(self): raise RuntimeError("outside of a context")
    def __getattr__(self, name): raise RuntimeError("outside of a context")

class Lazy(Unbound):
    @property
    def __class__(self): raise RuntimeError("not configured")

request, settings = Unbound(), Lazy()

@dataclass
class Order:
    count: int

@pre(lambda order: 0 <= order.count < 50)
@post(lambda result: result >= 0)
def right(order: Order) -> int:
    """
    >>> right(Order(2))
    2
    """
    if order.count < 0:
        request.limit = settings.LIMIT
    return order.count

@post(lambda result: result >= 0)
def wrong(order: Order) -> int:
    return request.limit if order is None else order.count
'''


def test_contracts_and_doctests_beside_a_proxy_are_checked(sandbox):
    settings = '[guard]\nskip_verifiers = ["mypy"]\nmax_examples = 10\nmax_paths = 2\n'
    ran = sandbox.write({"a.py": SOURCE, "invar.toml": settings}).invar("guard", "--json", "--mutation")
    outcomes = {subject: check["outcome"] for subject, check in ran.checks("contract").items()}
    assert outcomes == {"a.py::right": "held", "a.py::wrong": "violated"}, ran.checks("contract")
    assert ran.checks("doctest")["a.py::right"]["outcome"] == "held"
    assert "crashed" not in ran.stdout
