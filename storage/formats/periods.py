"""Times as people type them in a table, placed on a study's clock. What could mean two moments is refused."""

import re
from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta, tzinfo

from dateutil import parser

from mmtrack.errors import InputError
from mmtrack.study.intervals import Clock

SECOND_US, DAY_S = 1_000_000, 86_400
TIME = r"""(?<![\d.:/]) (?P<hour>\d{1,3}) %s (?P<minute>[0-5]\d) (?: :(?P<second>[0-5]\d) (?:[.,]\d+)? )? (?![\d./])
    \s* (?: (?P<half>[ap]) \.?m\b\.? | h\b | hrs\b | uhr\b )?"""
OFFSET = r"\s* \(? (?P<offset> z | utc | [+-][01]\d:?[0-5]\d ) \)?"
WITH_COLON = re.compile(rf"(?P<day>.*?) (?:(?<=\d)t)? {TIME % '[:h]'} (?:{OFFSET})?", re.VERBOSE | re.IGNORECASE)
BARE = re.compile(rf"(?P<day>) {TIME % '[.,]?'} (?P<offset>)", re.VERBOSE | re.IGNORECASE)
WESTERN_OFFSET = re.compile(r"(T\d\d:\d\d|\d:\d\d:[\d.]+)-[01]\d:?\d\d$")
"""In 2026-05-01T07:00-05:00, the second time is no end of a range."""
RANGE = re.compile(r"\s*(?:[-–—]|\bto\b)\s*", re.IGNORECASE)


@dataclass(frozen=True)
class Typed:
    """One time, as it stands in a cell."""

    text: str
    day: str
    seconds: int
    offset: tzinfo | None
    has_half: bool


def typed_times(text: str, bare: bool = False) -> tuple[Typed, ...]:
    """A time, the two ends of a range, or nothing. With `bare`, 0715 and 7.15 are times too."""
    bare = bare and ":" not in text
    for mark in RANGE.finditer(text):
        start, end = _typed(text[: mark.start()], bare), _typed(text[mark.end() :], bare)
        if start and end and not (mark[0] == "-" and WESTERN_OFFSET.search(text)):
            if end.has_half and not start.has_half and start.seconds + DAY_S // 2 <= end.seconds:
                start = replace(start, seconds=start.seconds + DAY_S // 2)
            return start, end
    return (one,) if (one := _typed(text, bare)) else ()


def _typed(text: str, bare: bool) -> Typed | None:
    found = WITH_COLON.fullmatch(text.strip()) or (BARE.fullmatch(text.strip()) if bare else None)
    if not found or ((day := found["day"].strip(" ,")) and not is_day(day)):
        return None
    hour = int(found["hour"])
    if found["half"]:
        hour = hour % 12 + 12 * (found["half"].lower() == "p")
    offset = datetime.strptime(found["offset"].upper().replace("UTC", "Z"), "%z").tzinfo if found["offset"] else None
    seconds = hour * 3600 + int(found["minute"]) * 60 + int(found["second"] or 0)
    return Typed(text.strip(), day, seconds, offset, bool(found["half"]))


def is_day(text: str) -> bool:
    return len(re.findall(r"\d+|[^\W\d]{3,}", text)) > 1 and bool(_readings(text, 2000))


def _readings(text: str, year: int) -> set[date]:
    """The days that `text` can mean: 01/02/2026 is two."""
    found = set()
    for day_first in (False,) if re.search(r"\b\d{4}[-/.]\d|\b\d{8}\b", text) else (False, True):
        try:
            found.add(parser.parse(text, default=datetime(year, 1, 1), dayfirst=day_first, ignoretz=True).date())
        except (ValueError, OverflowError):
            continue
    return found


@dataclass(frozen=True)
class Calendar:
    """Where typed times leave the day open, the footage settles it."""

    clock: Clock
    first_us: int
    last_us: int
    """The ends of the study's intervals."""

    def place(self, typed: Typed, day: str = "") -> int:
        """The time on the timeline. Of the moments that it can mean, the one in the footage, or else the nearest."""
        if self.clock.zero is None:
            return typed.seconds * SECOND_US
        first, last = (self.clock.local(time_us).date() for time_us in (self.first_us, self.last_us - 1))
        day = typed.day or day
        if day:
            days = _readings(day, first.year)
            if not days:
                raise InputError(f"{day!r} is not a date; write it like {first}")
        else:
            days = {first + timedelta(days=n) for n in range((last - first).days + 1)}
        times_us = sorted({time_us for one in days for time_us in self._moments(typed, one)})
        seen_us = [time_us for time_us in times_us if self.first_us <= time_us < self.last_us]
        if len(seen_us) > 1:
            raise InputError(self._doubt(typed, day, seen_us))
        if not times_us:
            raise InputError(f"{typed.text} was skipped when the clocks went forward")
        return min(seen_us or times_us, key=lambda time_us: abs(2 * time_us - self.first_us - self.last_us))

    def after(self, start_us: int, typed: Typed) -> int:
        """The first time after `start_us` at which the clock shows `typed`."""
        if self.clock.zero is None:
            return typed.seconds * SECOND_US
        day = self.clock.local(start_us).date()
        return min(t for n in range(3) for t in self._moments(typed, day + timedelta(days=n)) if t > start_us)

    def _moments(self, typed: Typed, day: date) -> list[int]:
        """None in the hour that daylight saving skips, and two in the one that it repeats."""
        wall = datetime.combine(day, time()) + timedelta(seconds=typed.seconds)
        if typed.offset:
            return [self.clock.time_us(wall.replace(tzinfo=typed.offset))]
        times_us = {self.clock.time_us(wall.replace(tzinfo=self.clock.zone, fold=fold)) for fold in (0, 1)}
        return [time_us for time_us in times_us if self.clock.local(time_us).replace(tzinfo=None) == wall]

    def _doubt(self, typed: Typed, day: str, times_us: list[int]) -> str:
        one, other = map(self.clock.local, times_us[:2])
        if one.date() == other.date():
            return f"{typed.text} came twice as the clocks went back; add its offset, as in {one:%H:%M (%z)}"
        if day:
            return f"{day!r} could be {one.date()} or {other.date()}; write it year first"
        return f"{typed.text} could be on {one.date()} or {other.date()}; add a date column, or give --date"
