"""Functions of arrays, with the faults that arrays are known for, and their repaired twins."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import numpy.typing as npt
from hypothesis.extra.numpy import arrays

from invar_runtime import post, pre, strategy


@pre(lambda xs: xs.size > 0 and np.all(np.abs(xs) < 1e9))
@post(lambda result: bool((result <= 1).all()))
def scaled(xs: npt.NDArray[np.float64]):  # -> postcondition_violated scaled(np.array([0.0]))
    return (xs - xs.min()) / (xs.max() - xs.min())


@pre(lambda xs: xs.size > 0 and np.all(np.abs(xs) < 1e9))
@post(lambda result: bool((result <= 1).all()))
def scaled_right(xs: npt.NDArray[np.float64]):
    return (xs - xs.min()) / ((xs.max() - xs.min()) or 1)


@post(lambda result, xs: result in xs)
def largest(xs: npt.NDArray[np.int32]):  # -> undeclared_exception largest(np.array([], dtype='int32'))
    return xs.max()


@pre(lambda xs: len(xs) > 0)
@post(lambda result, xs: result in xs)
def largest_float(xs: npt.NDArray[np.float64]):  # -> postcondition_violated np.array([float('nan')])
    return xs.max()


@post(lambda result, image: bool((result >= image).all()))
def brighter(image: npt.NDArray[np.uint8]):  # -> postcondition_violated np.array([[246]], dtype='uint8')
    return image[:, :] + 10


@post(lambda result, xs: len(result) == len(xs))
def ordered(xs):  # -> postcondition_violated ordered(np.array([0, 0]))
    """
    >>> ordered(np.array([2, 1])).tolist()
    [1, 2]
    """
    return np.unique(xs)


@pre(lambda table: table.ndim == 2 and table.size > 0)
@post(lambda result: result.ndim == 2)
def tidy(table: np.ndarray):  # -> postcondition_violated tidy(np.array([[0.0]]))
    return table.squeeze()


@pre(lambda grid: grid.shape == (9, 9) and ((grid >= 1) & (grid <= 9)).all())
@post(lambda result: 81 <= result <= 729)
def total(grid: npt.NDArray[np.int64]):
    return grid.sum()


@post(lambda result: result == 3)
def width(points: np.ndarray[tuple[int, Literal[3]], np.dtype[np.floating]]):
    return points.shape[1]


@post(lambda result: result >= 0)
def size(number: np.int8):  # -> postcondition_violated size(np.int8(-128))
    return abs(number)


@post(lambda result: result >= 0)
def count(values: npt.ArrayLike):
    return np.size(values)


@dataclass
class Signal:
    times: np.ndarray

    @pre(lambda self: len(self.times) > 0)
    @post(lambda result: result >= np.timedelta64(0, "D"))
    def span(self):  # -> postcondition_violated dtype='datetime64[D]'
        """
        >>> int(Signal(np.array(["2024-01-01", "2024-01-03"], dtype="datetime64[D]")).span().astype(int))
        2
        """
        return self.times[-1] - self.times[0]


@strategy(grid=arrays("int16", (2, 2)))
@post(lambda result: result < 5)
def corner(grid):  # -> postcondition_violated dtype='int16'))
    return grid[0, 0]
