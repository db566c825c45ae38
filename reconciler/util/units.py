"""Durations, sizes, lists and names as people write them."""

import re
from collections.abc import Iterable
from datetime import datetime, timedelta

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400}
_DURATION_PART = re.compile(r"(\d{1,12}(?:\.\d+)?)\s*([a-zA-Z]+)[\s,]*")
_LONGEST = timedelta(days=365_000)  # any date plus or minus a few of these still exists
_NUMBER = re.compile(r"[0-9]+")
_BYTES = {"b": 1, "kib": 2**10, "mib": 2**20, "gib": 2**30}


def parse_duration(value: object) -> timedelta:
    if isinstance(value, timedelta):
        return value
    if (text := str(value).strip()) == "0":
        return timedelta()
    from pytimeparse2 import parse

    # Part by part, as the library would also guess at 15, 1:30 and -5m.
    parts = _DURATION_PART.findall(text)
    seconds = [parse(number + unit) for number, unit in parts]
    if not parts or None in seconds or _DURATION_PART.sub("", text):
        raise ValueError("expected a duration with a unit, such as 15s, 5m, 1h30m or 90 days")
    units = [unit for _, unit in parts]
    if "M" in units and not any(unit[0] in "hHsS" for unit in units):
        raise ValueError("M is ambiguous: write `min` for minutes, or `months`")
    if sum(seconds) > _LONGEST.total_seconds():
        raise ValueError("expected a duration of at most 1000 years")
    return timedelta(seconds=sum(seconds))


def format_duration(duration: timedelta) -> str:
    seconds = duration.total_seconds()
    unit = next((unit for unit in "dhm" if seconds >= 2 * _SECONDS[unit]), "s")
    return f"{round(seconds / _SECONDS[unit])}{unit}"


def format_time(value: datetime | None) -> str:
    return f"{value:%Y-%m-%d %H:%M:%S}Z" if value else "-"


def parse_size(value: object) -> int:
    from pydantic import ByteSize, TypeAdapter

    # Kubernetes leaves out the B, which pydantic needs.
    match = re.fullmatch(r"(\d{1,15}(?:\.\d+)?)\s*([kmgt]i?)?(?:b|bytes?)?", str(value).strip().lower())
    if not match or not (size := TypeAdapter(ByteSize).validate_python(f"{match[1]}{match[2] or ''}b")):
        raise ValueError("expected a size, such as 512MiB")
    return int(size)


def format_size(size: int) -> str:
    unit = next((unit for unit in ("GiB", "MiB", "KiB") if size % _BYTES[unit.lower()] == 0), "B")
    return f"{size // _BYTES[unit.lower()]} {unit}"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}{'es' if noun.endswith('s') else 's'}"


def natural(name: str) -> tuple[str, str]:
    """A sort key that puts `t2` before `t10`, and `[2]` before `[10]`."""
    return _NUMBER.sub(lambda number: number[0].zfill(20), name), name


def some(names: Iterable[str], most: int = 5) -> str:
    ordered = sorted(set(names), key=natural)
    return ", ".join(ordered[:most]) + (f" and {len(ordered) - most:,} more" if len(ordered) > most else "")


def printable(text: str) -> str:
    """Names come from states, and must not move a cursor or start a line. The escapes are Terraform's."""
    return text if text.isprintable() else "".join(c if c.isprintable() else _escape(c) for c in text)


def _escape(character: str) -> str:
    return ascii(character)[1:-1].replace(r"\x", r"\u00")
