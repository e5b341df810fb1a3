"""The things to follow, and the score of a step that one of them might take."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from mmtrack.boxes import around, centres, feet, sides
from mmtrack.cues import CUES
from mmtrack.cues.interface import PATCH, Windows
from mmtrack.cues.motion import step_speeds
from mmtrack.cues.templates import template_distances
from mmtrack.scene.footage import Clip

GLANCE_PATCH, GLANCE_RADIUS = 8, 6
"""In cells twice as large as the search's."""
LARGEST_GROWTH = 1.15


@dataclass(frozen=True)
class Targets:
    clip: Clip
    frames: np.ndarray
    """(n,) where each was seen."""
    boxes: np.ndarray
    people: np.ndarray
    """(n,) whether each changes size as a person does."""
    memories: dict[str, np.ndarray]
    """What each cue remembers of each."""

    @classmethod
    def at(cls, clip: Clip, frames: np.ndarray, boxes: np.ndarray, people: np.ndarray, cues: tuple[str, ...]) -> Self:
        seeds = Windows.at(clip, frames, boxes.astype(float))
        return cls(clip, frames, seeds.boxes, people, {name: CUES[name].describe(seeds) for name in cues})

    def cue_maps(self, which: np.ndarray, windows: Windows, previous: Windows) -> dict[str, np.ndarray]:
        """Each cue's features, where window i looks for target `which[i]`."""
        return {name: CUES[name].maps(windows, memory[which], previous) for name, memory in self.memories.items()}

    def path_features(self, target: int, frames: np.ndarray, boxes: np.ndarray) -> np.ndarray:
        """(steps, features) along a path that starts at the seed. Their sum is the Φ of §3.2."""
        windows, previous = Windows.at(self.clip, frames[1:], boxes[1:]), Windows.at(self.clip, frames[:-1], boxes[:-1])
        maps = self.cue_maps(np.full(len(frames) - 1, target), windows, previous)
        return np.concatenate([features[:, :, 0, 0] for features in maps.values()], axis=1)

    def moved(self, which: np.ndarray, boxes: np.ndarray, velocities: np.ndarray, step_s: np.ndarray) -> np.ndarray:
        """Boxes carried on by whole cells at `velocities` (pixels a second), and sized for where they arrive."""
        extent = sides(boxes)
        cell = extent / PATCH
        centre = centres(boxes) + np.rint(velocities * step_s[:, None] / cell) * cell
        wanted, foot = sides(self.boxes[which]), feet(around(centre, extent))
        for plane, uses in ((self.clip.person_size, self.people[which]), (self.clip.shape_size, ~self.people[which])):
            if plane and uses.any():
                wanted[uses] *= (plane.height_px(foot[uses]) / plane.height_px(feet(self.boxes[which[uses]])))[:, None]
        return around(centre, np.clip(wanted, extent / LARGEST_GROWTH, extent * LARGEST_GROWTH))

    def first_velocities(self, which: np.ndarray, direction: int) -> np.ndarray:
        """Pixels a second along the search, from a wide glance at the next frame: fast targets outrun one window."""
        frames, boxes = self.frames[which], self.boxes[which]
        ahead = np.clip(frames + direction, 0, len(self.clip.frames) - 1)
        cells = GLANCE_PATCH + 2 * GLANCE_RADIUS
        seed = self.clip.sample(frames, boxes, GLANCE_PATCH)
        window = self.clip.sample(ahead, around(centres(boxes), sides(boxes) * (cells / GLANCE_PATCH)), cells)
        distances = template_distances(window[0], seed[0]) + 0.2 * template_distances(window[1], seed[1])
        offsets = (np.indices(distances.shape[1:])[::-1].reshape(2, -1).T - GLANCE_RADIUS) / GLANCE_PATCH
        # Of equal matches, the nearest.
        distances = (distances.reshape(len(which), len(offsets)) + 1e-3) * (1 + np.hypot(*offsets.T) / 2)
        times_us = self.clip.frames["time_us"]
        step_s = np.maximum(np.abs(times_us[ahead] - times_us[frames]), 1) / 1e6
        return offsets[distances.argmin(1)] * sides(boxes) / step_s[:, None]


def within_reach(windows: Windows, previous: Windows, largest_step: float) -> np.ndarray:
    """(n, grid, grid): which candidates the motion model allows."""
    origin, cell = centres(previous.boxes), 1.01 * sides(previous.boxes) / PATCH
    x, y = windows.candidate_centres()
    beside, above = np.abs(x - origin[:, :1]) <= cell[:, :1], np.abs(y - origin[:, 1:]) <= cell[:, 1:]
    return (step_speeds(windows, previous) <= largest_step) | (beside[:, None, :] & above[:, :, None])
