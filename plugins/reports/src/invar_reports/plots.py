"""Where a series' points go in the page's SVG."""

import math

from attrs import frozen

from invar_core import Series
from invar_reports.text import clip
from invar_reports.values import figure

LEFT, RIGHT, TOP, BOTTOM = 52, 350, 10, 130
_MAX_DOTS = 60


@frozen
class Plot:
    title: str
    latest: str
    path: str
    dots: list[tuple[float, float, str]]
    ticks: list[tuple[float, str]]
    first_label: str
    last_label: str


def plot(series: Series) -> Plot:
    finite = [value for _, value in series.points if math.isfinite(value)]
    low, high = -_round_up(-min([0, *finite])), _round_up(max([0, *finite]))
    if low == high:
        high = 1

    def height(value: float) -> float:
        # Halved, so that the span of two huge values stays finite.
        return round(BOTTOM - (value / 2 - low / 2) / (high / 2 - low / 2 or 1) * (BOTTOM - TOP), 1)

    steps, dots, pen = [], [], "M"
    last = len(series.points) - 1
    for index, (label, value) in enumerate(series.points):
        if not math.isfinite(value):
            pen = "M"
            continue
        x, y = round(LEFT + (RIGHT - LEFT) * (index / last if last else 0.5), 1), height(value)
        steps.append(f"{pen}{x} {y}")
        dots.append((x, y, f"{label}: {figure(value, series.unit)}"))
        pen = "L"
    return Plot(
        title=series.title,
        latest=figure(series.points[-1][1], series.unit) if series.points else "no points",
        path="".join(steps),
        dots=dots if len(dots) <= _MAX_DOTS else dots[-1:],
        ticks=[(height(value), _tick(value)) for value in (low, low / 2 + high / 2, high)],
        first_label=clip(series.points[0][0], 22) if last > 0 else "",
        last_label=clip(series.points[-1][0], 22) if series.points else "",
    )


def _round_up(value: float) -> float:
    if not 1e-300 < value < 1e300:
        return value
    unit = 10.0 ** math.floor(math.log10(value))
    return next((unit * step for step in (1, 2, 3, 4, 5, 6, 8, 10) if unit * step >= value), value)


def _tick(value: float) -> str:
    return figure(value + 0) if abs(value) < 1e6 else f"{value:.2g}"
