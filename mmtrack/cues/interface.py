"""What a cue is given and what it returns.

Every target is resampled to PATCH × PATCH cells, so cues cost the same for any size of object. A window is such a
patch with `radius` more cells on each side; the candidates in it are the patch shifted by whole cells.
"""

from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np

from mmtrack.boxes import around, centres, sides
from mmtrack.scene.footage import Clip

PATCH = 16


@dataclass(frozen=True)
class Windows:
    """A batch of n windows, each around one box in one frame of `clip`."""

    clip: Clip
    frames: np.ndarray
    boxes: np.ndarray
    """(n, 4): the middle candidate."""
    radius: int
    pixels: np.ndarray
    """(n, PATCH + 2 radius, PATCH + 2 radius, 4): BGR and a zero."""
    foreground: np.ndarray

    @classmethod
    def at(cls, clip: Clip, frames: np.ndarray, boxes: np.ndarray, radius: int = 0) -> Self:
        cells = PATCH + 2 * radius
        covered = around(centres(boxes), sides(boxes) * (cells / PATCH))
        return cls(clip, frames, boxes, radius, *clip.sample(frames, covered, cells))

    @property
    def grid(self) -> int:
        """Candidates along each side."""
        return 2 * self.radius + 1

    def candidate_centres(self) -> tuple[np.ndarray, np.ndarray]:
        """The x of each column (n, grid) and the y of each row (n, grid)."""
        offsets = np.arange(-self.radius, self.radius + 1) / PATCH
        both = centres(self.boxes)[:, :, None] + sides(self.boxes)[:, :, None] * offsets
        return both[:, 0], both[:, 1]


class Cue(Protocol):
    name: str
    features: tuple[str, ...]
    pairwise: bool
    """Whether its maps depend on where the target was a step before."""

    def describe(self, seeds: Windows) -> np.ndarray:
        """What it remembers of each target, (n, ...), from windows of radius 0."""

    def maps(self, windows: Windows, targets: np.ndarray, previous: Windows) -> np.ndarray:
        """Float32 (n, features, grid, grid), within 0 and 1. `targets` are rows of `describe`; `previous` has radius 0."""


def nothing_to_remember(seeds: Windows) -> np.ndarray:
    return np.empty((len(seeds.boxes), 0), np.float32)
