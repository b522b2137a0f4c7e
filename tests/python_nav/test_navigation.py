import pytest

PROJECT = {
    "shop/__init__.py": "from .cart import Cart as Basket\nraise SystemExit('this is never run')",
    "shop/cart.py": """
        from deal import pre
        class Cart:
            @pre(lambda self, n=1: n > 0)
            def total(self, n: int = 1) -> int:
                return n
            def twice(self):
                return self.total(2)  # yes
        class Other:
            def total(self): ...
    """,
    "shop/use.py": """
        import shop as s
        from shop.cart import Other
        class Big(s.Basket):
            def more(self):
                return super().total()  # yes
        def make() -> "Big": ...
        def f(a: "s.Basket | None", many: list[Big], other: Other, unknown):
            é = "é", a.total()  # yes
            make().total()  # yes
            other.total(), unknown.total()
            for each in many:
                each.total()  # yes
    """,
    "tests/test_cart.py": "from shop import Basket\nBasket().total()  # yes",
}


def test_refs_follows_receivers_and_leaves_out_namesakes(sandbox):
    result = sandbox.write(PROJECT).invar("refs", "shop/cart.py::Cart.total", "--json").json
    uses = [each for each in result["references"] if not each["is_definition"]]
    assert [each["context"].endswith("# yes") for each in uses] == [True] * 6
    assert (result["total"], result["unresolved"]) == (7, 1)
    assert [each["column"] for each in uses if "é" in each["context"]] == [15]


@pytest.mark.parametrize(("encoding", "ending"), [("utf-8-sig", "\r\n"), ("latin-1", "\n")])
def test_files_are_read_as_python_reads_them(sandbox, encoding, ending):
    lines = ["# coding: latin-1" if encoding == "latin-1" else "", "def café(): ...", "café()"]
    sandbox.write({"a.py": ending.join(lines).encode(encoding)})
    assert sandbox.invar("refs", "a.py::café").stdout == "a.py\n  2* def café(): ...\n  3 café()\n"


def test_refs_follows_a_star_import_without_the_guards_cache(sandbox):
    sandbox.write({"a.py": "def f(): ...", "b.py": "from a import *", "c.py": "from b import f\nf()"})
    assert "c.py\n  1 from b import f\n  2 f()" in sandbox.invar("refs", "a.py::f").stdout


def test_sig(sandbox):
    [symbol] = sandbox.write(PROJECT).invar("sig", "shop/cart.py::Cart.total", "--json").json["symbols"]
    assert symbol["signature"] == "(self, n: int = 1) -> int"
    assert symbol["contracts"] == [{"kind": "pre", "expression": "lambda self, n=1: n > 0"}]
    missing = sandbox.invar("sig", "shop/cart.py::Cart.totl")
    assert missing.exit_code == 1
    assert "'Cart.total'" in missing.stderr


def test_map_counts_resolved_names_and_notices_edits(sandbox):
    def counts():
        return {each["name"]: each["ref_count"] for each in sandbox.invar("map", "--json").json["symbols"]}

    sandbox.write(PROJECT)
    assert counts().items() >= {"Cart.total": 5, "Other.total": 1}.items()
    sandbox.write({"more.py": "from shop.cart import Other\nOther().total()\ndef a(): ...\ndef b(): ..."})
    assert (counts()["Other.total"], len(counts())) == (2, 11)
    assert len(sandbox.invar("call", "invar_map").json["symbols"]) == 10
