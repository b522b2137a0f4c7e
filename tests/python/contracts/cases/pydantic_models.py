import datetime as dt
from decimal import Decimal
from typing import Annotated, Generic, Literal, TypeVar

import pydantic
from pydantic import AfterValidator, BaseModel, Field, RootModel, StringConstraints, field_validator, model_validator

from invar_runtime import post, pre

T = TypeVar("T")


class Item(BaseModel):
    sku: str = Field(pattern=r"^[A-Z]{3}-[0-9]{4}$")
    quantity: int = Field(ge=1, le=500, multiple_of=5)
    price: Decimal = Field(gt=0, max_digits=8, decimal_places=2)


class Order(BaseModel):
    items: list[Item] = Field(min_length=1)
    currency: str
    sender: str = Field(alias="from", min_length=1)
    coupon: "Coupon | None" = None

    @field_validator("currency")
    @classmethod
    def known(cls, value: str) -> str:
        if value not in ("EUR", "JPY"):
            raise ValueError("unknown currency")
        return value


class Coupon(BaseModel):
    percent: pydantic.conint(gt=0, le=100)


@post(lambda result: result >= 0)
def good_total(order: Order) -> Decimal:
    total = sum(item.price * item.quantity for item in order.items)
    return total * (100 - (order.coupon.percent if order.coupon else 0)) / 100


@post(lambda result: result > 0)
def bad_nested_coupon(order: Order) -> int:
    return 100 - order.coupon.percent if order.coupon and order.currency == "JPY" else 1


@pre(lambda item: item.quantity > 480)
@post(lambda result: result < 500)
def bad_field_at_its_bound(item: Item) -> int:
    return item.quantity


class Stay(BaseModel):
    start: dt.date
    end: dt.date
    booked: pydantic.AwareDatetime
    site: pydantic.HttpUrl
    key: pydantic.UUID4
    token: pydantic.SecretStr

    @model_validator(mode="after")
    def ordered(self) -> "Stay":
        if self.end < self.start:
            raise ValueError("it ends before it starts")
        return self


@post(lambda result: result >= 0)
def good_nights(stay: Stay) -> int:
    return (stay.end - stay.start).days


@post(lambda result: result > 0)
def bad_nights(stay: Stay) -> int:
    return (stay.end - stay.start).days


class Name(BaseModel):
    text: Annotated[str, StringConstraints(strip_whitespace=True)]


@pre(lambda name: len(name.text) <= 1)
@post(lambda result: result != " ")
def good_stripped(name: Name) -> str:
    return name.text


class Page(BaseModel, Generic[T]):
    rows: list[T]


@post(lambda result: result >= 0)
def bad_generic_model(page: Page[int]) -> int:
    return sum(page.rows)


class Cat(BaseModel):
    kind: Literal["cat"]
    lives: pydantic.PositiveInt


class Litter(BaseModel):
    kind: Literal["litter"]
    young: list[Annotated["Cat | Litter", Field(discriminator="kind")]]


@post(lambda result: result < 2)
def bad_recursive_model(pet: Litter) -> int:
    return 1 + any(each.kind == "litter" and bool(each.young) for each in pet.young)


class Scores(RootModel[dict[str, pydantic.NonNegativeInt]]):
    pass


@post(lambda result: result >= 0)
def bad_root_model(scores: Scores) -> int:
    return max(scores.root.values())


@pydantic.dataclasses.dataclass
class Span:
    width: int = Field(gt=2, default=3)


@post(lambda result: result > 3)
def bad_pydantic_dataclass(span: Span) -> int:
    return span.width


def odd(value: int) -> int:
    assert value % 2
    return value


@post(lambda result: result)
def good_constrained_parameters(
    code: Annotated[str, Field(pattern=r"^[0-9]{4}$")],
    ratio: Annotated[float, Field(gt=0, allow_inf_nan=False)],
    count: Annotated[int, AfterValidator(odd)],
) -> bool:
    return len(code) == 4 and ratio - ratio == 0 and count % 2 == 1


@post(lambda result, code: len(result) == len(code))
def bad_constrained_parameter(code: Annotated[str, Field(pattern=r"^[0-9]{4}$")]) -> str:
    return str(int(code))
