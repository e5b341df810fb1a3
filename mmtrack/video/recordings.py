"""The little that the timeline needs to know of each file, and what it has to say about them."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

import numpy as np

from mmtrack.frames import Size
from mmtrack.video.index import VideoIndex
from mmtrack.video.sources import Source

SHORTEST_PAUSE_US = 2_000_000
SHORTEST_PAUSE_FRAMES = 5


@dataclass(frozen=True)
class Take:
    """Frames `first` to `stop` of a file, recorded without a pause. Times are in the file's clock."""

    first: int
    stop: int
    start_us: int
    end_us: int


@dataclass(frozen=True)
class Recording:
    """A summary of a source's index."""

    source: Source
    size: Size
    fps: float
    rate_source: str
    created: str | None
    damage: str | None
    fingerprint: str
    takes: tuple[Take, ...]
    """More than one where the camera paused or lost its signal within the file."""

    @classmethod
    def of(cls, source: Source, index: VideoIndex) -> "Recording":
        times_us, period_us = index.times_us, round(1e6 / index.fps)
        pauses = np.flatnonzero(np.diff(times_us) > max(SHORTEST_PAUSE_US, SHORTEST_PAUSE_FRAMES * period_us)) + 1
        edges = [0, *pauses.tolist(), len(times_us)]
        takes = [Take(a, b, int(times_us[a]), int(times_us[b - 1]) + period_us) for a, b in pairwise(edges)]
        size = index.size[0], index.size[1]
        return cls(
            source, size, index.fps, index.rate_source, index.created, index.damage, index.fingerprint, tuple(takes)
        )

    @property
    def name(self) -> str:
        return self.source.name

    @property
    def frames(self) -> int:
        return self.takes[-1].stop

    @property
    def duration_us(self) -> int:
        return self.takes[-1].end_us


@dataclass(frozen=True)
class Timing:
    """What the user says about time."""

    start: str | None = None
    """Of the first file, in ISO 8601. The others keep their distance from it."""
    timezone: str | None = None
    """Of the camera's clock and of `start`."""
    pattern: str | None = None
    """How file names spell their start, in strftime's codes."""


@dataclass(frozen=True)
class Note:
    """One line for the operator."""

    kind: Literal["gap", "overlap", "duplicate", "resolution", "rate", "clock", "damaged", "unplaced"]
    text: str

    @property
    def is_loss(self) -> bool:
        """Whether footage that the user gave goes unused, so that the run isn't complete."""
        return self.kind in ("damaged", "unplaced")
