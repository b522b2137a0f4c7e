from invar_house_rules import float_money

from invar_dev import check_examples, run_rule


def test_the_examples():
    check_examples(float_money)


def test_the_words_can_be_set():
    settings = 'rule_options.float_money.words = ["fee"]'
    [issue] = run_rule(float_money, "def charge(price: float, late_fee: float): ...", settings=settings)
    assert issue.message == "late_fee is money in a float"
