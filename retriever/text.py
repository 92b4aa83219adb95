"""Users' names and labels, made safe to store, order and show."""

import os
import re
import unicodedata

# Control characters, line separators, and the marks that reverse the direction of text.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")
_DIGITS = re.compile(r"([0-9]{1,18})")
# An interval this wide says next to nothing, and a figure beside it would be believed.
UNTELLING_WIDTH = 0.9


def encodable(name: str) -> str:
    r"""The name with any bytes that are not UTF-8 written as `\xNN`."""
    try:
        return name.encode(errors="surrogateescape").decode(errors="backslashreplace")
    except UnicodeEncodeError:  # Windows allows lone surrogates that stand for no byte.
        return name.encode(errors="backslashreplace").decode()


def printable(name: str) -> str:
    """The name with nothing in it that a terminal would obey."""
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], encodable(name))


def as_label(name: str) -> str:
    """One spelling for a label, whether it was typed or read from any system's folder."""
    return unicodedata.normalize("NFC", encodable(name)).strip()


def natural_order(name: str) -> list[str | int]:
    """A sort key that puts `9.jpg` before `10.jpg`."""
    return [int(part) if n % 2 else part for n, part in enumerate(_DIGITS.split(name))]


def short_path(path: str) -> str:
    """The path from the working directory, if it lies below that."""
    return path.removeprefix(os.getcwd().rstrip(os.sep) + os.sep)


def name_of(path: str, number: int | None) -> str:
    """`lot/tray.jpg #3`."""
    return short_path(path) + (f" #{number}" if number else "")


def is_under(label: str, name: str) -> bool:
    """Whether a label is `name`, or is nested in it as `roasted/broken` is in `roasted`."""
    return f"{label}/".startswith(f"{name}/")


def counted(number: int, noun: str, plural: str = "") -> str:
    """`1 image`, `2,000 images`."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def listed(names: list[str], most: int = 12) -> str:
    """The names with commas between, cut short if they are many."""
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def percent(share: float | None, digits: int = 0) -> str:
    return "-" if share is None else f"{share:.{digits}%}"


def sureness(confidence: float | None) -> str:
    """A confidence in whole percent. Only a person's label is shown as certain."""
    return percent(confidence if confidence in (None, 1) else min(confidence or 0, 0.99))


def is_known(low: float, high: float) -> bool:
    """Whether a share with this interval is worth showing or comparing."""
    return high - low < UNTELLING_WIDTH


def estimate(share: float, low: float, high: float) -> str:
    """The share alone if it is exact, and only a bound if little is known.

    >>> estimate(0.042, 0.017, 0.09), estimate(0.1, 0.058, 1), estimate(0.1, 0, 1)
    ('4.2% (1.7 to 9.0)', 'at least 5.8%', 'not known yet')
    """
    if not is_known(low, high):
        bound = f"at least {low:.1%}" if low >= 0.001 else f"at most {high:.1%}"
        return bound if high - low < 0.99 else "not known yet"
    return f"{share:.1%}" + (f" ({100 * low:.1f} to {100 * high:.1f})" if low < high else "")


def measure_name(key: str) -> str:
    """`area, mm²` for `area_mm2`."""
    return key.replace("_", ", ").replace("2", "²")
