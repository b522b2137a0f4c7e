"""A function as the linker lists it, with what is known of its contracts."""

from attrs import frozen


@frozen(kw_only=True)
class Function:
    """A function or method. `name` is qualified and unique in its file, as in "Cart.total" or "Cart.total.setter".

    It `may_have_contract` when only importing it can tell, as with a decorator that the project made from `pre`.
    `decorators` are resolved names, such as "invar_runtime.pre". A class with an invariant is listed too.
    """

    name: str
    line: int
    end_line: int
    decorators: tuple[str, ...] = ()
    has_contract: bool = False
    may_have_contract: bool = False
    is_nested: bool = False
    is_class: bool = False
