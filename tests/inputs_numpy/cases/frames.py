"""Functions of series and data frames, with the faults that those are known for, and their repaired twins."""

from typing import Annotated, TypedDict

import pandas as pd
import pandera.pandas as pa
from pandera.typing import DataFrame

from invar_runtime import post, pre


@post(lambda result, orders: result.sum() == len(orders))
def per_town(orders: pd.DataFrame):  # -> postcondition_violated pd.Series([None], dtype='str')
    """
    >>> per_town(pd.DataFrame({"town": ["Ulm", "Ulm"], "items": [1, 2]})).tolist()
    [2]
    """
    return orders.groupby("town").size()


@post(lambda result, orders: result.sum() == len(orders))
def per_town_right(orders):
    """
    >>> per_town_right(pd.DataFrame({"town": ["Ulm", "Ulm"], "items": [1, 2]})).tolist()
    [2]
    """
    return orders.groupby("town", dropna=False).size()


@pre(lambda prices: not prices.empty)
@post(lambda result, prices: result == prices.iloc[0])
def first(prices: "pd.Series[int]"):  # -> undeclared_exception first(pd.Series([0], index=[1]))
    return prices.loc[[0]].iloc[0]


class Order(TypedDict):
    key: int
    items: int


@post(lambda result, orders: len(result) == len(orders))
def joined(orders: Annotated[pd.DataFrame, Order]):  # -> postcondition_violated {'key': [0, 0], 'items': [0, 0]}
    return orders.merge(orders, on="key")


@pre(lambda orders: (orders["items"] > 0).all() and not orders.empty)
@post(lambda result: result > 0)
def all_items(orders: Annotated[pd.DataFrame, {"items": "int64"}]):  # -> postcondition_violated
    return orders["items"].sum()


@post(lambda result: result is not None)
def latest(log: Annotated[pd.DataFrame, {"n": int}]):  # -> undeclared_exception pd.Series([], dtype='int64')
    return log.iloc[-1]


class Marks(pa.DataFrameModel):
    mark: int = pa.Field(ge=1, le=6)
    subject: str = pa.Field(isin=["art", "maths"])


@pre(lambda marks: len(marks) > 0)
@post(lambda result: result >= 0)
def spread(marks: DataFrame[Marks]):  # -> postcondition_violated {'mark': [1], 'subject': ['art']}
    return marks["mark"].std()


@post(lambda result: result >= 0)
def no_columns(table: pd.DataFrame):  # -> unchecked whose columns no doctest or schema gives
    return len(table)


@pre(lambda table, column: column in table)
@post(lambda result: result >= 0)
def filled(table: Annotated[pd.DataFrame, {"north": float, "south": int}], column: str):
    return table[column].count()


@post(lambda result, day: result.day == day.day)
def next_month(day: pd.Timestamp):  # -> postcondition_violated next_month(pd.Timestamp('
    return day + pd.DateOffset(months=1)
