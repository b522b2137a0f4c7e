"""What the project's tests add to contract checks and to `--mutation`."""

SHIPPING = """
    def fee(weight, is_express):
        if is_express:
            return weight * 7 + 3
        return weight * 2

    def countdown(start):
        while start > 0:
            start -= 1
        return start

    def untested(weight):
        return weight + 1
"""
CONFTEST = """
    import pytest

    @pytest.fixture
    def weight():
        return 5
"""
TESTS = """
    import pathlib
    from shipping import countdown, fee

    def test_plain(weight):
        assert fee(weight, False) == 10

    def test_express():
        assert fee(5, True) is not None

    def test_writes():
        assert fee(1, True) == 10
        pathlib.Path("written.txt").write_text("x")

    def test_countdown():
        assert [countdown(3), countdown(0), countdown(-4), countdown(1.5)] == [0, 0, -4, -0.5]
"""


def test_tests_kill_mutants_and_a_stronger_test_raises_the_score(sandbox):
    sandbox.write({"shipping.py": SHIPPING, "tests/test_shipping.py": TESTS, "conftest.py": CONFTEST})
    ran = sandbox.invar("guard", "--mutation", "--format", "json", "--verbose")
    checks = ran.checks("mutation")
    outcomes = {subject.partition("::")[2]: check["outcome"] for subject, check in checks.items()}
    assert outcomes == {"fee": "violated", "countdown": "held", "untested": "skipped"}, checks
    assert "test_writes" in checks["shipping.py::fee"]["detail"]
    assert {issue["location"]["line"] for issue in ran.issues("mutant_survived")} == {3}
    assert not (sandbox.root / "written.txt").exists()

    sandbox.write({"tests/test_shipping.py": TESTS.replace("is not None", "== 38")})
    checks = sandbox.invar("guard", "--mutation", "--format", "json").checks("mutation")
    assert checks["shipping.py::fee"]["detail"].startswith("score 100%")


ORDERS = """
    from invar_runtime import post, pre

    @pre(lambda order: {"price", "discount"} <= order.keys())
    @post(lambda result: result >= 0)
    def total(order):
        return order["price"] - order["discount"]

    @post(lambda result: result >= 0)
    def length(order):
        return len(order.get("lines", ()))
"""
ORDER_TESTS = """
    import pytest
    from orders import length, total

    def test_total():
        assert total({"price": 10, "discount": 3}) == 7

    def test_length():
        assert length({"lines": ["a", "b"]}) == 2
        with pytest.raises(TypeError):
            length(None)
"""


def test_a_contract_that_lacks_inputs_gets_those_of_the_tests(sandbox):
    sandbox.write({"orders.py": ORDERS, "tests/test_orders.py": ORDER_TESTS})
    for is_cached in (False, True):
        ran = sandbox.invar("guard", "--format", "json")
        checks = ran.checks("contract")
        outcomes = {subject: check["outcome"] for subject, check in checks.items()}
        assert outcomes == {"orders.py::total": "violated", "orders.py::length": "held"}, ran.json["issues"]
        assert checks["orders.py::length"].get("cached", False) == is_cached
