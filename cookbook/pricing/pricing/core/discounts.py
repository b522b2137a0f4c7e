from invar_runtime import post, pre


@pre(lambda cents, coupon, member: cents >= 0 and 0 <= coupon <= 100 and 0 <= member <= 100)
@post(lambda result, cents: 0 <= result <= cents)
def discounted(cents: int, coupon: int, member: int) -> int:
    """The price after two discounts in percent, which add up.

    >>> discounted(2000, 10, 5)
    1700
    """
    return cents * (100 - min(coupon + member, 100)) // 100


@pre(lambda cents, months: cents >= 0 and 1 <= months <= 36)
@post(lambda result, cents: sum(result) == cents, "no cent is lost")
@post(lambda result: max(result) - min(result) <= 1)
def instalments(cents: int, months: int) -> list[int]:
    """Payments that differ by a cent at most.

    >>> instalments(1000, 3)
    [334, 333, 333]
    """
    share, extra = divmod(cents, months)
    return [share + 1] * extra + [share] * (months - extra)
