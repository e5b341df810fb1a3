"""Decides when each recording began. Modification dates are never used, and an unknown start stays unknown."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from itertools import pairwise

from mmtrack.errors import InputError
from mmtrack.video.clocks import Reading, from_metadata, from_name, parse_start, parse_zone
from mmtrack.video.recordings import Note, Recording, Timing


@dataclass(frozen=True)
class Start:
    recording: Recording
    reading: Reading | None
    """In UTC. None where all that is known is its place in the order."""


def find_starts(recordings: Sequence[Recording], timing: Timing, notes: list[Note]) -> list[Start]:
    """The recordings that can be placed, in order of time. What the operator should know is added to `notes`."""
    zone = parse_zone(timing.timezone) if timing.timezone else UTC
    given = _given_start(timing, zone)
    starts = _drop_copies([Start(r, from_name(r.source.location, timing.pattern)) for r in recordings], notes)
    if any(start.reading for start in starts):
        starts = _by_names(starts, notes)
    elif timing.pattern:
        raise InputError(f"{recordings[0].name}: its name doesn't match the pattern {timing.pattern!r}")
    else:
        starts = _by_metadata(starts, notes)

    is_local = any(start.reading and start.reading.moment.tzinfo is None for start in starts)
    if not timing.timezone and (parse_start(timing.start).tzinfo is None if timing.start else is_local):
        notes.append(Note("clock", "no time zone was given, so times are taken as UTC; set --timezone"))
    if all(start.reading for start in starts):
        starts = _in_utc(starts, zone, notes)
    elif first := starts[0].reading:
        starts[0] = _at(starts[0], first.moment if first.moment.tzinfo else first.moment.replace(tzinfo=zone))
    if given is None:
        return starts
    shift = given - _moment(starts[0]) if starts[0].reading else timedelta()
    later = [_at(start, _moment(start) + shift) if start.reading else start for start in starts[1:]]
    return [
        Start(starts[0].recording, replace(starts[0].reading or Reading(given, ""), moment=given, source="--start")),
        *later,
    ]


def _given_start(timing: Timing, zone: tzinfo) -> datetime | None:
    if not timing.start:
        return None
    moment = parse_start(timing.start)
    if moment.tzinfo is None:
        if change := _clock_change(moment, zone):
            what = "came twice" if change > timedelta() else "was skipped"
            raise InputError(f"--start {timing.start!r}: that time {what} in {zone}; add its offset, as in +01:00")
        moment = moment.replace(tzinfo=zone)
    return moment.astimezone(UTC)


def _drop_copies(starts: list[Start], notes: list[Note]) -> list[Start]:
    """Equal content is a copy, unless each file's name claims a time of its own."""
    originals: dict[str, Start] = {}
    copies = set()
    # The shortest name, since copies are called "x (1)" or "Copy of x".
    for start in sorted(starts, key=lambda start: (start.reading is None, len(start.recording.name))):
        original = originals.setdefault(start.recording.fingerprint, start)
        if original is not start and start.reading in (None, original.reading):
            copies.add(start.recording.name)
            notes.append(Note("duplicate", f"{start.recording.name}: left out, as a copy of {original.recording.name}"))
    return [start for start in starts if start.recording.name not in copies]


def _by_names(starts: list[Start], notes: list[Note]) -> list[Start]:
    placed = []
    for start in starts:
        if reading := start.reading or from_metadata(start.recording.created):
            placed.append(Start(start.recording, reading))
        else:
            text = f"{start.recording.name}: left out, as it has no start time to place it among the others; rename it"
            notes.append(Note("unplaced", text))
    return placed


def _by_metadata(starts: list[Start], notes: list[Note]) -> list[Start]:
    """Editors stamp their output with the time of the edit, or give all parts one time, so metadata must fit."""
    stamped = [Start(start.recording, from_metadata(start.recording.created)) for start in starts]
    readings = [start.reading for start in stamped]
    if all(readings) and len({reading.moment.tzinfo is None for reading in readings if reading}) == 1:
        ordered = sorted(stamped, key=_moment)
        if all(_moment(b) - _moment(a) >= _length(a) / 2 for a, b in pairwise(ordered)):
            return ordered
    if len(starts) == 1:
        return starts
    why = "their metadata's times don't fit their lengths" if all(readings) else "not all have a start time"
    notes.append(Note("clock", f"the {len(starts)} files are taken to follow each other without gaps, as {why}"))
    # Chapters of one recording all carry its start.
    return [stamped[0], *starts[1:]] if len(set(readings)) == 1 else starts


def _in_utc(starts: list[Start], zone: tzinfo, notes: list[Note]) -> list[Start]:
    local = [start for start in starts if _moment(start).tzinfo is None]
    if skipped := [start for start in local if _clock_change(_moment(start), zone) < timedelta()]:
        zone = timezone(_moment(skipped[0]).replace(tzinfo=zone).utcoffset() or timedelta())
        text = f"{skipped[0].recording.name}: clocks skipped that hour, so the camera's is taken to stay at {zone}"
        notes.append(Note("clock", text))
    settled, doubled = [], []
    for start in starts:
        moment = _moment(start)
        if moment.tzinfo is None and _clock_change(moment, zone):
            doubled.append(start)
        else:
            settled.append(_at(start, moment if moment.tzinfo else moment.replace(tzinfo=zone)))
    if doubled:
        text = (
            f"{doubled[0].recording.name}: that hour came twice; its files are placed where they fit their neighbours"
        )
        notes.append(Note("clock", f"{text}. If the camera ignores daylight saving, give a zone such as Etc/GMT-2"))
        settled += _unfolded(doubled, settled, zone)
    return sorted(settled, key=lambda start: (_moment(start), -start.recording.duration_us, start.recording.name))


def _unfolded(doubled: list[Start], settled: list[Start], zone: tzinfo) -> list[Start]:
    """Place files from the hour that came twice: each next one is the one that begins nearest to the last one's end."""
    choices = [_at(start, _moment(start).replace(tzinfo=zone, fold=fold)) for start in doubled for fold in (0, 1)]
    earliest = min(map(_moment, choices))
    before = [_moment(start) + _length(start) for start in settled if _moment(start) < earliest]
    if settled and not before:
        # Footage that begins in that hour leads up to what follows, so the same rule runs backwards.
        edge, direction = min(map(_moment, settled)), -1
    else:
        edge, direction = max(before) if before else _after_longest_pause(choices), 1
    placed = []
    while choices:
        ahead = [direction * (_moment(s) + _length(s) * (direction < 0) - edge) for s in choices]
        best = min(range(len(choices)), key=lambda i: (ahead[i] < -_length(choices[i]) / 2, abs(ahead[i])))
        start = choices[best]
        placed.append(start)
        edge = _moment(start) + _length(start) * (direction > 0)
        choices = [other for other in choices if other.recording is not start.recording]
    return placed


def _after_longest_pause(choices: list[Start]) -> datetime:
    """Where footage that lies wholly in the doubled hour begins, given both readings of each of its files."""
    ordered = sorted(choices, key=_moment)
    count = len(ordered) // 2
    pauses = [_moment(b) - _moment(a) - _length(a) for a, b in pairwise(ordered[: count + 1])]
    longest = pauses.index(max(pauses))
    # Names stop at seconds, so a slightly longer pause is no reason to leave their order.
    return _moment(ordered[longest + 1 if pauses[longest] > pauses[-1] + timedelta(seconds=2) else 0])


def _clock_change(local: datetime, zone: tzinfo) -> timedelta:
    """Positive in an hour that came twice, negative in one that was skipped."""
    first, second = (local.replace(tzinfo=zone, fold=fold).astimezone(UTC) for fold in (0, 1))
    return second - first


def _moment(start: Start) -> datetime:
    assert start.reading
    return start.reading.moment


def _length(start: Start) -> timedelta:
    return timedelta(microseconds=start.recording.duration_us)


def _at(start: Start, moment: datetime) -> Start:
    assert start.reading
    return Start(start.recording, replace(start.reading, moment=moment.astimezone(UTC)))
