"""A tracklet is a cluster's mean: one box for each frame, and the detections that it rests on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from mmtrack.frames import Size
from mmtrack.records import Trajectories

LOST_COLOUR = 0.45
LOST_TEMPLATE = 0.3
"""The distances at which a step no longer looks like its seed at all."""
TRUST_S = 0.15
"""A searched box counts half as much as a detected one this long after its seed."""
REMEMBERED_VIEWS = 24
POINT = np.dtype([("time_us", "i8"), ("box", "f8", 4), ("weight", "f8"), ("match", "f4")])


@dataclass(frozen=True)
class Fragment:
    """A cluster's members from one block."""

    seeds: np.ndarray
    colours: np.ndarray
    points: np.ndarray


@dataclass(frozen=True)
class Batch:
    """One block's trajectories, on the timeline's clock and with each step judged."""

    source_size: Size
    seeds: np.ndarray
    colours: np.ndarray
    steps: np.ndarray
    """POINT."""
    starts: np.ndarray

    @classmethod
    def of(cls, part: Trajectories, offset_us: int) -> Self:
        seeds, lengths = part.seeds.copy(), part.seeds["steps"]
        steps = np.zeros(len(part.steps), POINT)
        steps["time_us"], steps["box"] = part.steps["time_us"] + offset_us, part.steps["box"]
        seeds["time_us"] += offset_us
        steps["match"] = part.steps["match"]
        steps["weight"] = np.repeat(seeds["score"], lengths)
        if part.windows.shape[1]:
            # The best match near each step, so that a box that is a cell off isn't taken for lost.
            colour, template = part.windows.min((2, 3)).T / 255
            steps["match"] *= np.clip(2 - colour / LOST_COLOUR - template / LOST_TEMPLATE, 0, 1)
            age_s = np.abs(steps["time_us"] - np.repeat(seeds["time_us"], lengths)) / 1e6
            steps["weight"] /= 1 + (age_s / TRUST_S) ** 2
        steps["weight"] *= np.maximum(steps["match"], 0.05)
        return cls(part.source_size, seeds, part.colours, steps, np.cumsum(lengths) - lengths)

    def fragment(self, rows: np.ndarray) -> Fragment:
        lengths = self.seeds["steps"][rows]
        steps = np.repeat(self.starts[rows] - (np.cumsum(lengths) - lengths), lengths) + np.arange(lengths.sum())
        return Fragment(self.seeds[rows], self.colours[rows], mean_points(self.steps[steps]))


@dataclass(frozen=True)
class Tracklet:
    source_size: Size
    seeds: np.ndarray
    """SEED, in time order."""
    points: np.ndarray
    """POINT, in time order. They reach beyond the seeds as far as the searches went."""
    first_colours: np.ndarray
    """(views, sections, bins) from its start."""
    last_colours: np.ndarray

    @classmethod
    def of(cls, fragments: Sequence[Fragment], source_size: Size) -> Self:
        seeds = np.concatenate([fragment.seeds for fragment in fragments])
        order = np.argsort(seeds["time_us"], kind="stable")
        colours = np.concatenate([fragment.colours for fragment in fragments])
        points = (
            fragments[0].points if len(fragments) == 1 else mean_points(np.concatenate([f.points for f in fragments]))
        )
        return cls(
            source_size, seeds[order], points, colours[order[:REMEMBERED_VIEWS]], colours[order[-REMEMBERED_VIEWS:]]
        )

    @property
    def start_us(self) -> int:
        return int(self.seeds["time_us"][0])

    @property
    def end_us(self) -> int:
        return int(self.seeds["time_us"][-1])

    @property
    def detected(self) -> np.ndarray:
        """Its points from the first seed to the last."""
        first, stop = np.searchsorted(self.points["time_us"], [self.start_us, self.end_us + 1])
        return self.points[first:stop]

    def followed_by(self, later: Self) -> Self:
        """Both as one. The searches that ran into the gap between them disagreed, so the gap is left to interpolation."""
        before = self.points[self.points["time_us"] <= self.end_us]
        after = later.points[later.points["time_us"] >= later.start_us]
        seeds = np.concatenate([self.seeds, later.seeds])
        return replace(
            self,
            seeds=seeds[np.argsort(seeds["time_us"], kind="stable")],
            points=mean_points(np.concatenate([before, after])),
            first_colours=np.concatenate([self.first_colours, later.first_colours])[:REMEMBERED_VIEWS],
            last_colours=np.concatenate([self.last_colours, later.last_colours])[-REMEMBERED_VIEWS:],
        )


def mean_points(points: np.ndarray) -> np.ndarray:
    """One point for each time: the weighted mean box, the total weight and the best match."""
    points = points[np.argsort(points["time_us"], kind="stable")]
    firsts = np.flatnonzero(np.diff(points["time_us"], prepend=points["time_us"][0] - 1))
    means = points[firsts]
    means["weight"] = np.add.reduceat(points["weight"], firsts)
    means["box"] = np.add.reduceat(points["box"] * points["weight"][:, None], firsts) / means["weight"][:, None]
    means["match"] = np.maximum.reduceat(points["match"], firsts)
    return means
