"""Model-written functions, each with one bug of a kind that libraries have had. It sits on a value of its type."""

import calendar
import math
import re
import unicodedata
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal, localcontext
from zoneinfo import ZoneInfo

from invar_runtime import post, pre

OSLO = ZoneInfo("Europe/Oslo")


@pre(lambda watts: 1 <= watts < 1e11)
@post(lambda result: 1 <= result[0] < 1000)
def with_prefix(watts: float) -> tuple[float, int]:
    rounded = float(f"{watts:.4g}")  # bug: rounded = watts
    power = math.floor(math.log10(rounded)) // 3 * 3
    return float(f"{watts / 10**power:.4g}"), power


@pre(lambda size: 0 <= size < 2**50)
@post(lambda result: not result.startswith("1024"))
def binary_size(size: int) -> str:
    amount = float(size)
    for unit in ("B", "KiB", "MiB", "GiB", "TiB"):
        if round(amount, 1) < 1024:  # bug: if amount < 1024:
            return f"{amount:.1f} {unit}"
        amount /= 1024
    return f"{amount:.1f} PiB"


@pre(lambda seconds: 0 <= seconds < 86_400)
@post(lambda result: float(result.partition(":")[2]) < 60)
def lap_time(seconds: float) -> str:
    minutes, rest = divmod(round(seconds, 3), 60)  # bug: minutes, rest = divmod(seconds, 60)
    return f"{minutes:.0f}:{rest:06.3f}"


@pre(lambda degrees: 0 <= degrees <= 180)
@post(lambda result: result[1] < 60 and result[2] < 60)
def sexagesimal(degrees: float) -> tuple[int, int, int]:
    total = round(degrees * 3600)  # bug: total = degrees * 3600
    return int(total // 3600), int(total % 3600 // 60), round(total % 60)


@pre(lambda count: 0 <= count < 10**14)
@post(lambda result: len(result) <= 6)
def follower_count(count: int) -> str:
    for limit, suffix in ((10**12, "T"), (10**9, "B"), (10**6, "M"), (10**3, "K")):
        if count >= limit - limit // 20_000:  # bug: if count >= limit:
            return f"{count / limit:.1f}{suffix}"
    return str(count)


@pre(lambda amount: amount.is_finite() and 0 <= amount < 10**40)
@post(lambda result: result >= 0)
def to_cents(amount: Decimal) -> Decimal:
    with localcontext(prec=60):  # bug: with localcontext():
        return amount.quantize(Decimal("0.01"))


@pre(lambda amount: amount.is_finite())
@post(lambda result: "E" not in result)
def plain_digits(amount: Decimal) -> str:
    return format(amount, "f")  # bug: return str(amount)


@pre(lambda ratio: 0 < ratio < 1)
@post(lambda result, ratio: 0 < result)
def decimal_places(ratio: float) -> int:
    return -int(Decimal(repr(ratio)).as_tuple().exponent)  # bug: return len(repr(ratio).partition(".")[2])


@pre(lambda n: n > 0)
@post(lambda result, n: result == len(str(n)))
def digit_count(n: int) -> int:
    return Decimal(n).adjusted() + 1  # bug: return int(math.log10(n)) + 1


@pre(lambda n: 1 <= n < 2**62)
@post(lambda result, n: n <= result < 2 * n)
def next_power_of_two(n: int) -> int:
    return 1 << (n - 1).bit_length()  # bug: return 2 ** math.ceil(math.log2(n))


@pre(lambda cents: 0 <= cents <= 10**6)
@post(lambda result, cents: result == cents)
def through_euros(cents: int) -> int:
    return round(cents / 100 * 100)  # bug: return int(cents / 100 * 100)


@pre(lambda values: len(values) >= 1 and all(abs(value) < 1e9 for value in values))
@post(lambda result: result >= 0)
def variance(values: list[float]) -> float:
    mean = sum(values) / len(values)
    return sum((x - mean) ** 2 for x in values) / len(values)  # bug: return sum(x * x for x in values) / len(values) - mean * mean


@post(lambda result, text, word: not result or result.lower().startswith(word.lower()[:1]))
def from_word(text: str, word: str) -> str:
    """
    >>> from_word("A red Fox", "fox")
    'Fox'
    """
    found = (at for at in range(len(text)) if text[at:].lower().startswith(word.lower()))
    at = next(found, -1)  # bug: at = text.lower().find(word.lower())
    return text[at:] if at >= 0 else ""


@pre(lambda label, width: width in range(2, 40))
@post(lambda result, width: sum(1 + (unicodedata.east_asian_width(letter) in "WF") for letter in result) <= width)
def clipped(label: str, width: int) -> str:
    wide = ("W", "F")  # bug: wide = ("W",)
    while sum(2 if unicodedata.east_asian_width(letter) in wide else 1 for letter in label) > width:
        label = label[: min(len(label) - 1, width)]
    return label


@post(lambda result: result.isascii())
def slug(title: str) -> str:
    return re.sub(r"\W+", "-", title, flags=re.ASCII).strip("-")  # bug: return re.sub(r"\W+", "-", title).strip("-")


@post(lambda result, text: len(result) == len(text.splitlines()))
def numbered(text: str) -> list[str]:
    lines = text.splitlines()  # bug: lines = re.split("\r\n|[\r\n\u2028]", text + "x")[: None if text[-1:] not in "\r\n\u2028" else -1]
    return [f"{number} {line}" for number, line in enumerate(lines)]


@pre(lambda code: re.match(r"^[A-Z]{3}-\d{4}$", code))
@post(lambda result: len(result) == 4)
def serial_of(code: str) -> str:
    return code[4:8]  # bug: return code[4:]


@pre(lambda pin: re.fullmatch(r"\d{6}", pin))
@post(lambda result: 0 <= result <= 54)
def digit_sum(pin: str) -> int:
    return sum(int(digit) for digit in pin)  # bug: return sum(ord(digit) - 48 for digit in pin)


@pre(lambda day, months: 1900 <= day.year <= 2200 and 0 <= months <= 1200)
@post(lambda result, day: result >= day)
def months_later(day: date, months: int) -> date:
    year, month = divmod(day.year * 12 + day.month - 1 + months, 12)
    is_leap = calendar.isleap(year)  # bug: is_leap = year % 4 == 0
    return date(year, month + 1, min(day.day, calendar.mdays[month + 1] + (month == 1 and is_leap)))


@pre(lambda day: 1900 <= day.year <= 2200)
@post(lambda result, day: date.fromisocalendar(*result, day.isoweekday()) == day)
def week_of(day: date) -> tuple[int, int]:
    return day.isocalendar().year, day.isocalendar().week  # bug: return day.year, day.isocalendar().week


@pre(lambda stamp: 0 <= stamp <= 2_000_000_000)
@post(lambda result, stamp: result == stamp + 3600)
def an_hour_later(stamp: int) -> float:
    start = datetime.fromtimestamp(stamp, UTC)  # bug: start = datetime.fromtimestamp(stamp, OSLO)
    return (start + timedelta(hours=1)).astimezone(OSLO).timestamp()


@pre(lambda moment: 2000 <= moment.year <= 2100)
@post(lambda result, moment: result == moment.astimezone(OSLO).timestamp())
def through_local_time(moment: datetime) -> float:
    local = moment.astimezone(OSLO)
    fold = local.fold  # bug: fold = 0
    return datetime(*local.timetuple()[:6], local.microsecond, tzinfo=OSLO, fold=fold).timestamp()
