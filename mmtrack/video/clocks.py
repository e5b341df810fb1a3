"""Reads moments from file names, metadata and options. A spelling that could mean two moments is not guessed at."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from mmtrack.errors import InputError

YEAR_FIRST = re.compile(
    r"""(?<!\d) (?P<year>20\d\d) [-_.]? (?P<month>[01]\d) [-_.]? (?P<day>[0-3]\d)
    (?: \ at\ | [-_.T\ ]{0,3} ) (?P<hour>\d\d | \d(?=[.:]\d\d[.:]\d\d\s?[AP]M)) [-_.:h]? (?P<minute>[0-5]\d)
    (?: [-_.:m]? (?P<second>[0-5]\d) (?: [.,]? (?P<milli>\d{3}) )? )? (?!\d)
    (?: \s? (?P<half>[AP]M)(?![a-z]) )?
    (?P<offset> (?:Z|[_\ ]?UTC)(?![a-z+-]) | \+[01]\d:?[0-5]\d(?!\d) | -[01]\d:[0-5]\d(?![\d:]) )?""",
    re.VERBOSE | re.IGNORECASE,
)
UNIX_TIME = re.compile(r"(?<![\dA-Za-z])(1[4-9]\d{8})(\d{3})?(?![\dA-Za-z])")
DIRECTIVES = {
    **dict.fromkeys(("%y", "%m", "%d", "%H", "%I", "%M", "%S"), r"\d\d?"),
    **{
        "%Y": r"\d{4}",
        "%j": r"\d{3}",
        "%f": r"\d{1,6}",
        "%b": "[a-z]{3}",
        "%p": "[ap]m",
        "%z": r"(?:Z|[+-]\d\d:?\d\d)",
    },
}
# A camera whose clock was never set writes 1904, 1970 or 2000.
EARLIEST_YEAR = 2001


@dataclass(frozen=True)
class Reading:
    """What some clock said."""

    moment: datetime
    """Without a zone where it is the camera's local time."""
    source: str
    resolution_s: float = 1


def from_name(location: str, pattern: str | None = None) -> Reading | None:
    """The first moment in a file's name. A `pattern` is in strftime's codes, and may reach into its folders."""
    if pattern:
        return _by_pattern(location, pattern)
    name = location.rsplit("/", 1)[-1]
    for found in YEAR_FIRST.finditer(name):
        hour = int(found["hour"])
        if found["half"]:
            hour = hour % 12 + 12 * (found["half"].upper() == "PM")
        offset = (found["offset"] or "").upper().strip("_ ").replace("UTC", "Z")
        text = "{year}-{month}-{day}T".format_map(found.groupdict())
        text += f"{hour:02}:{found['minute']}:{found['second'] or '00'}.{found['milli'] or '0'}"
        try:
            # Pixel phones name their files in UTC, and don't say so.
            moment = datetime.fromisoformat(text + (offset or ("Z" if name.startswith("PXL_") else "")))
        except ValueError:
            continue
        return Reading(moment, "file name", 1 if found["second"] else 60)
    if seconds := UNIX_TIME.search(name):
        return Reading(datetime.fromtimestamp(float(f"{seconds[1]}.{seconds[2] or 0}"), UTC), "file name")
    return None


def from_metadata(created: str | None) -> Reading | None:
    try:
        moment = datetime.fromisoformat(created or "")
    except ValueError:
        return None
    return Reading(moment, "metadata") if moment.year >= EARLIEST_YEAR else None


def parse_start(text: str) -> datetime:
    try:
        moment = datetime.fromisoformat(text.strip())
    except ValueError:
        raise InputError(f"--start {text!r}: write it year first, as in 2026-05-01T07:30:00") from None
    return moment


def parse_zone(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise InputError(f"--timezone {name!r}: no such zone; use a name such as Europe/Berlin or UTC") from None


def _by_pattern(location: str, pattern: str) -> Reading | None:
    pieces = re.findall(r"%.?|\*|[^%*]+", pattern)
    codes = [piece for piece in pieces if piece.startswith("%")]
    if unknown := [code for code in codes if code not in DIRECTIVES or codes.count(code) > 1]:
        raise InputError(f"name pattern {pattern!r}: {unknown[0]} is repeated, or not one of {' '.join(DIRECTIVES)}")
    if not all({*codes} & needed for needed in ({"%Y", "%y"}, {"%m", "%b", "%j"}, {"%d", "%j"}, {"%H", "%I"})):
        raise InputError(f"name pattern {pattern!r}: it needs at least a year, a month, a day and an hour")
    parts = [f"({DIRECTIVES[p]})" if p in codes else "[^/]*?" if p == "*" else re.escape(p) for p in pieces]
    tail = "/".join(location.split("/")[-1 - pattern.count("/") :])
    for found in re.finditer(rf"(?<!\d){''.join(parts)}", tail, re.IGNORECASE):
        try:
            moment = datetime.strptime(" ".join(found.groups()), " ".join(codes))
        except ValueError:
            continue
        return Reading(moment, "file name", 1 if "%S" in codes else 60)
    return None
