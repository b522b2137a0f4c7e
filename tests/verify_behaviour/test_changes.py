"""Which functions an edit is taken to change. No code runs, so each of them is listed as skipped."""

from version_pairs import commit_then_edit

FILES = {
    "shop/__init__.py": "from shop.rates import RATE as USUAL\n",
    "shop/rates.py": """
        RATE = <<19|||20>>
        DOUBLE = RATE * 2
        TABLE = {}
        TABLE["a"] = <<1|||2>>
        KEPT<<|||: int>> = 3
        def doubled(): return DOUBLE
        def looked_up(): return TABLE["a"]
        def kept(): return KEPT
        def shadows(RATE): return RATE
        def has_its_own(): RATE = 1; return RATE
        def by_default(RATE=RATE): return RATE
        def beside_its_own(): return [RATE for RATE in ()], RATE
        def by_global(): global RATE; RATE += 1
        <<def moved(n): return n + 1|||>>
        <<def moved_and_edited(n): return n + 1|||>>
    """,
    "shop/cart.py": """
        import shop.rates
        from math import <<floor|||ceil>> as rounded
        from shop import USUAL
        <<|||from invar_runtime import post>>
        def by_alias(): return USUAL
        def by_module(): return shop.rates.RATE
        def by_import(x): return rounded(x)
        def laid_out(a<<|||: int>>): return <<(a+1)|||a + 1  # says why>>
        <<|||@post(lambda result: result > 0)>>
        def given_a_contract(): return 1
        <<|||def moved(n): return n + 1>>
        <<|||def moved_and_edited(n): return n + 2>>
        <<|||def added(): return 1>>
        class Cart:
            LIMIT = <<5|||6>>
            def is_full(self): return self.LIMIT == 0
            def other(self): return 0
        class Basket(Cart):
            pass
            <<|||def other(self): return 1>>
    """,
    "shop/testimonials.py": "def praise(): return <<1|||2>>\n",
    "shop/test_cart.py": "from shop import USUAL\ndef test_rate(): assert USUAL\n",
}


def test_edited_functions_and_the_readers_of_changed_values(sandbox):
    ran = commit_then_edit(sandbox, FILES).invar("guard", "--static", "--base", "HEAD", "--json")
    assert {subject.partition("::")[2] for subject in ran.checks("behaviour")} == {
        *("doubled", "looked_up", "by_alias", "by_module", "by_import", "moved_and_edited"),
        *("Cart.is_full", "Basket.other", "praise", "by_default", "beside_its_own", "by_global"),
    }
