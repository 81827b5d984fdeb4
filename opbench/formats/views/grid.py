"""Numbers and texts, worded for people."""

import re

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]")
_TIME_UNITS = (("s", 1e6), ("ms", 1e3), ("us", 1.0), ("ns", 1e-3))


class Cell(str):
    """A text that keeps the number that it words, for a page to sort by."""

    amount: float | None


def valued(text: str, amount: float | None) -> str:
    cell = Cell(text)
    cell.amount = amount
    return cell


def show_number(amount: float | None, style: str = ",") -> str:
    return "-" if amount is None else valued(format(amount, style), amount)


def one_line(text: str) -> str:
    """Users' text, made unable to break a row or steer the terminal."""
    return _CONTROL.sub(" ", text)


def show_time(us: float | None) -> str:
    """Four digits, in the unit that suits them."""
    if us is None:
        return "-"
    rounded = float(f"{us:.4g}")
    unit, size = next((it for it in _TIME_UNITS if rounded >= it[1]), _TIME_UNITS[-1])
    value = rounded / size
    style = ".3g" if value < 0.1 else ".3f" if value < 10 else ".2f" if value < 100 else ".1f"
    return valued(f"{value:{style}} {unit}", us)


def show_added(us: float | None) -> str:
    return "-" if us is None else valued(f"{'-' if us < 0 else '+'}{show_time(abs(us))}", us)


def show_change(ratio: float | None) -> str:
    """Words a time over the time that it is compared with: "1.4x slower" or "1.4x faster"."""
    if not ratio:
        return "-"
    factor = _three_digits(max(ratio, 1 / ratio))
    text = "as fast" if factor == "1.0" else f"{factor}x {'slower' if ratio > 1 else 'faster'}"
    return valued(text, ratio)


def show_interval(low: float | None, high: float | None) -> str:
    """Words the ends of an interval on such a ratio, as in "1.3x to 1.5x slower"."""
    if not (low and high):
        return "-"
    if low >= 1:
        text = f"{_three_digits(low)}x to {_three_digits(high)}x slower"
    elif high <= 1:
        text = f"{_three_digits(1 / high)}x to {_three_digits(1 / low)}x faster"
    else:
        text = f"{_three_digits(1 / low)}x faster to {_three_digits(high)}x slower"
    return valued(text, low)


def _three_digits(factor: float) -> str:
    rounded = float(f"{factor:.3g}")
    if rounded >= 100:
        return f"{factor:,.0f}" if rounded < 1e9 else f"{factor:.3g}"
    return f"{rounded:.1f}" if rounded >= 10 else f"{rounded:.2f}".removesuffix("0")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def show_bytes(count: int) -> str:
    value, unit = (count / 2**20, "MiB") if count >= 2**20 else (count / 2**10, "KiB")
    return valued(f"{value:,.1f} {unit}", count)


def show_factor(factor: float | None) -> str:
    if factor is None:
        return "-"
    if factor < 0.1:
        return f"{factor:.2g}x"
    return f"{factor:,.{2 if factor < 10 else 1 if factor < 100 else 0}f}x"
