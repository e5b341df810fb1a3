"""Link tracklets across occlusions in one global assignment, by motion, colour and size."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import min_weight_full_bipartite_matching

from mmtrack.boxes import areas, centres, sides
from mmtrack.cues.colour import chi_square
from mmtrack.linking.smoothing import local_lines
from mmtrack.linking.tracklets import Tracklet
from mmtrack.records import PERSON
from mmtrack.settings import ReduceSettings

VELOCITY_WIDTH_S = 0.5
LONGEST_OVERLAP_S = 0.45
NO_LINK = 7.0
"""What it costs for one road user to vanish and another to appear. Costs are negative log likelihoods."""
EVEN_COLOUR = 0.165
"""The χ² distance that speaks neither for a link nor against it."""
COLOUR_WEIGHT = 5.0
COLOUR_WIDTH_S = 3.0
SPREAD, DRIFT, SWERVE, TURN = 0.2, 0.15, 0.15, 0.6
WAITING_SPEED = 0.35
"""In object sizes a second."""


@dataclass(frozen=True)
class _Ends:
    """The first or the last moment of each tracklet. Sizes are the square root of a box's area."""

    times_s: np.ndarray
    places: np.ndarray
    velocities: np.ndarray
    sizes: np.ndarray
    heights: np.ndarray
    colours: np.ndarray
    views: np.ndarray
    """How many clear views the colours are worth."""
    waiting: np.ndarray
    travels: np.ndarray
    durations_s: np.ndarray
    people: np.ndarray
    at_border: np.ndarray
    """Whether it comes in or goes out there."""

    @classmethod
    def of(cls, tracklets: Sequence[Tracklet], way: int) -> Self:
        return cls(*(np.array(column) for column in zip(*(_end(tracklet, way) for tracklet in tracklets))))


def _end(tracklet: Tracklet, way: int) -> tuple:
    points = tracklet.detected
    times_s = points["time_us"] / 1e6
    at_s = times_s[-1:] if way > 0 else times_s[:1]
    boxes = np.ascontiguousarray(points["box"])
    weights = np.ascontiguousarray(points["weight"])
    (box,), (change,) = local_lines(times_s, boxes, weights, at_s, np.array([VELOCITY_WIDTH_S]))
    own = boxes[-1 if way > 0 else 0]
    size = max(float(np.sqrt(areas(own))), 1.0)
    velocity, margin = centres(change), 0.08 * size + 1
    outward = np.concatenate([-velocity, velocity]) * way >= (0.2 * size if len(points) > 1 else 0)
    touching = np.concatenate([own[:2], tracklet.source_size - own[2:]]) < margin
    seeds = tracklet.seeds
    away_s = np.abs(seeds["time_us"] / 1e6 - at_s)
    trust = seeds["score"] * np.where(tracklet.crowded, 0.15, 1) / (1 + (away_s / COLOUR_WIDTH_S) ** 2)
    colours = np.tensordot(trust / trust.sum(), tracklet.colours, 1)
    travel = np.ptp(centres(boxes), axis=0).max() / size
    waiting = np.abs(change).max() < WAITING_SPEED * size and travel > 1.5
    person = np.mean(tracklet.seeds["label"] == PERSON)
    place = (centres(box) + centres(own)) / 2
    return (
        at_s[0],
        place,
        velocity,
        size,
        max(sides(own)[1], 1),
        colours,
        trust.sum(),
        waiting,
        travel,
        np.ptp(times_s),
        person,
        (outward & touching).any(),
    )


def links(tracklets: Sequence[Tracklet], settings: ReduceSettings, leniency: float) -> dict[int, int]:
    """For each tracklet that goes on, which one it goes on as. A link must cost less than `leniency` × NO_LINK."""
    if len(tracklets) < 2:
        return {}
    ends, starts = _Ends.of(tracklets, 1), _Ends.of(tracklets, -1)
    a, b = _candidates(ends, starts, settings)
    costs = _costs(ends, starts, a, b, settings)
    cheap = costs < leniency * NO_LINK
    count, own = len(tracklets), np.arange(len(tracklets))
    # Each end may take a start, or its own extra column at the cost of no link. The solver takes zero for no edge.
    weights = np.concatenate([costs[cheap].clip(-50), np.full(count, NO_LINK)]) + 100
    places = np.concatenate([a[cheap], own]), np.concatenate([b[cheap], count + own])
    rows, columns = min_weight_full_bipartite_matching(coo_array((weights, places), shape=(count, 2 * count)).tocsr())
    return {row: column for row, column in zip(rows.tolist(), columns.tolist()) if column < count}


def _candidates(ends: _Ends, starts: _Ends, settings: ReduceSettings) -> tuple[np.ndarray, np.ndarray]:
    order = np.argsort(starts.times_s, kind="stable")
    reach_s = np.where(ends.waiting & (ends.people < 0.5), settings.longest_wait_s, settings.longest_occlusion_s)
    first = np.searchsorted(starts.times_s[order], ends.times_s - LONGEST_OVERLAP_S)
    counts = (np.searchsorted(starts.times_s[order], ends.times_s + reach_s) - first) * ~ends.at_border
    a = np.repeat(np.arange(len(counts)), counts)
    b = order[np.repeat(first - (np.cumsum(counts) - counts), counts) + np.arange(len(a))]
    onward = (starts.times_s[b] > starts.times_s[a]) & (ends.times_s[b] > ends.times_s[a])
    possible = onward & ~starts.at_border[b]
    return a[possible], b[possible]


def _costs(ends: _Ends, starts: _Ends, a: np.ndarray, b: np.ndarray, settings: ReduceSettings) -> np.ndarray:
    gap_s = starts.times_s[b] - ends.times_s[a]
    size = ((ends.sizes[a] + starts.sizes[b]) / 2)[:, None]
    moved = (starts.places[b] - ends.places[a]) / size
    before, after = ends.velocities[a] / size, starts.velocities[b] / size
    # A short tracklet says little of its velocity.
    trust_before, trust_after = (
        np.minimum(d, 1)[:, None] ** 2 + 1e-3 for d in (ends.durations_s[a], starts.durations_s[b])
    )
    velocity = (trust_before * before + trust_after * after) / (trust_before + trust_after)
    speed, long_s = np.hypot(*velocity.T), np.abs(gap_s)
    doubt = 1 - np.maximum(trust_before, trust_after)[:, 0].clip(0, 1)
    spread = SPREAD + long_s * (DRIFT + SWERVE * speed + doubt)
    motion = (np.hypot(*(moved - velocity * gap_s[:, None]).T) / spread) ** 2 / 2 + 1.5 * np.log(spread / SPREAD)
    turn = np.hypot(*(after - before).T) / (TURN + 0.25 * speed + 0.4 * long_s)
    motion += np.minimum(trust_before, trust_after)[:, 0] * turn**2 / 2
    # A glimpse is no evidence of where something was much later.
    seen_s = np.sort([ends.durations_s[a], starts.durations_s[b]], axis=0)
    motion[gap_s > np.minimum(0.45 + 5 * seen_s[0] + 0.1 * seen_s[1], settings.longest_occlusion_s)] = np.inf
    waits = (
        ends.waiting[a] & (ends.people[a] < 0.5) & (np.hypot(*after.T) < 3 * WAITING_SPEED) & (starts.travels[b] > 1.5)
    )
    motion[waits] = np.minimum(motion, 2.5 + (moved**2).sum(1) / 0.5 + gap_s / 180)[waits]
    growth = np.log(starts.heights[b] / ends.heights[a]) / (0.15 + 0.1 * np.hypot(*moved.T))
    costs = motion + np.minimum(growth**2 / 2, 5) + 2 * np.abs(ends.people[a] - starts.people[b])
    near = np.flatnonzero(costs < 2 * NO_LINK)
    a, b = a[near], b[near]
    unlike = np.log(chi_square(ends.colours[a], starts.colours[b]).mean(1) / EVEN_COLOUR + 1e-3).clip(-1, 1.2)
    costs[near] += COLOUR_WEIGHT * unlike / (1 + 0.5 / ends.views[a] + 0.5 / starts.views[b])
    return costs
