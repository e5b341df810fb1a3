"""Beam search (§3.3), for many targets at once: every step scores all their hypotheses in one batch."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from mmtrack.boxes import centres, inside, sides
from mmtrack.cues.interface import PATCH, Windows
from mmtrack.kernels import kernel
from mmtrack.search.targets import Targets, within_reach
from mmtrack.search.weights import Weights
from mmtrack.settings import TrackSettings

KEPT_MAPS = ("colour", "first_template")
KEPT_SIDE = 5
LEAST_IN_VIEW = 0.3
BATCH = 256

Arrival = Callable[[np.ndarray, np.ndarray, np.ndarray, np.ndarray], np.ndarray]
"""Given targets and their best hypotheses' frames, boxes and foreground fill, says which searches end here."""


@dataclass(frozen=True)
class Paths:
    """The best path of each target searched, without its seed: rows by target, then in the order of the search."""

    scores: np.ndarray
    """One for each target searched."""
    targets: np.ndarray
    frames: np.ndarray
    boxes: np.ndarray
    fill: np.ndarray
    """The share of each box that is foreground."""
    windows: np.ndarray
    """(rows, KEPT_MAPS, KEPT_SIDE, KEPT_SIDE): those cues' mean distances around each step, from 0 to 255."""

    def only(self, rows: np.ndarray) -> "Paths":
        return Paths(
            self.scores, self.targets[rows], self.frames[rows], self.boxes[rows], self.fill[rows], self.windows[rows]
        )

    def renumbered(self, numbers: np.ndarray) -> "Paths":
        return replace(self, targets=numbers[self.targets])


@dataclass(frozen=True)
class _Hypotheses:
    """Rows by target, the best first. `parents` count rows over all earlier steps; -1 is the seed."""

    searches: np.ndarray
    parents: np.ndarray
    scores: np.ndarray
    frames: np.ndarray
    boxes: np.ndarray
    velocities: np.ndarray
    fill: np.ndarray
    windows: np.ndarray


def beam_search(
    targets: Targets,
    which: np.ndarray,
    last_frames: np.ndarray,
    direction: int,
    weights: Weights,
    settings: TrackSettings,
    arrived: Arrival | None = None,
) -> Paths:
    """Follow `which` targets forward (`direction` 1) or backward (-1), at most to their `last_frames`.

    A search also ends when all its hypotheses have left the region of interest, or when `arrived` says so.
    """
    parts = [
        _search(targets, which[at : at + BATCH], last_frames[at : at + BATCH], direction, weights, settings, arrived)
        for at in range(0, max(len(which), 1), BATCH)
    ]
    return Paths(*(np.concatenate(columns) for columns in zip(*(vars(part).values() for part in parts))))


def _search(
    targets: Targets,
    which: np.ndarray,
    last_frames: np.ndarray,
    direction: int,
    weights: Weights,
    settings: TrackSettings,
    arrived: Arrival | None,
) -> Paths:
    count, region, least_within = len(which), np.array([0, 0, *targets.clip.size], float), LEAST_IN_VIEW
    if settings.border_margin is not None:
        region, least_within = region + settings.border_margin * region[2] * np.array([1, 1, -1, -1]), 0.99
    velocities = targets.first_velocities(which, direction) if settings.inertia else np.zeros((count, 2))
    beam = _Hypotheses(
        np.arange(count),
        np.full(count, -1),
        np.zeros(count),
        targets.frames[which],
        targets.boxes[which],
        velocities,
        np.zeros(count, np.float32),
        np.zeros((count, len(KEPT_MAPS), KEPT_SIDE, KEPT_SIDE), np.uint8),
    )
    history, rows_before, ends = [beam], 0, np.arange(count)
    alive = np.flatnonzero((last_frames - beam.frames) * direction > 0)
    while len(alive):
        parents_from = rows_before
        rows_before += len(beam.scores)
        beam = _advance(beam, alive, parents_from, targets, which, direction, weights, settings)
        history.append(beam)
        best = np.flatnonzero(np.diff(beam.searches, prepend=-1))
        searches = beam.searches[best]
        ends[searches] = rows_before + best
        going = np.zeros(count, bool)
        going[beam.searches[inside(beam.boxes, region) >= least_within]] = True
        going[searches] &= beam.frames[best] != last_frames[searches]
        if arrived:
            going[searches] &= ~arrived(which[searches], beam.frames[best], beam.boxes[best], beam.fill[best])
        alive = np.flatnonzero(going[beam.searches])
    tried = _Hypotheses(*(np.concatenate(columns) for columns in zip(*(vars(step).values() for step in history))))
    rows = _trace_back(tried.parents, ends)
    return Paths(
        tried.scores[ends],
        which[tried.searches[rows]],
        tried.frames[rows],
        tried.boxes[rows],
        tried.fill[rows],
        tried.windows[rows],
    )


def _advance(
    beam: _Hypotheses,
    alive: np.ndarray,
    parents_from: int,
    targets: Targets,
    which: np.ndarray,
    direction: int,
    weights: Weights,
    settings: TrackSettings,
) -> _Hypotheses:
    """One step of Eq. 10, with the previous-frame template inside the maximum."""
    clip, searches, velocities = targets.clip, beam.searches[alive], beam.velocities[alive]
    previous = Windows.at(clip, beam.frames[alive], beam.boxes[alive])
    frames, times_us = previous.frames + direction, clip.frames["time_us"]
    step_s = np.maximum(np.abs(times_us[frames] - times_us[previous.frames]), 1) / 1e6
    expected = targets.moved(which[searches], previous.boxes, velocities, step_s)
    windows = Windows.at(clip, frames, expected, settings.window_radius)
    maps = targets.cue_maps(which[searches], windows, previous)
    gains = sum(np.einsum("nfyx,f->nyx", maps[name], factors) for name, factors in weights.by_cue().items())
    # A step beyond reach is taken only where a window offers no other.
    totals = beam.scores[alive, None, None] + gains - 1e6 * ~within_reach(windows, previous, weights.largest_step)
    x, y = windows.candidate_centres()
    extent = sides(expected)
    apart = extent * (settings.beam_separation / PATCH)
    parent, row, column = _best_distinct(totals, searches, x, y, apart, settings.beam_width).T.copy()
    centre, half = np.column_stack([x[parent, column], y[parent, row]]), extent[parent] / 2
    kept = np.zeros((len(parent), len(KEPT_MAPS), KEPT_SIDE, KEPT_SIDE), np.uint8)
    for layer, name in enumerate(KEPT_MAPS):
        if name in maps:
            kept[:, layer] = _around(maps[name], parent, row, column)
    taken = (centre - centres(previous.boxes)[parent]) / step_s[parent, None]
    return _Hypotheses(
        searches[parent],
        parents_from + alive[parent],
        totals[parent, row, column],
        frames[parent],
        np.concatenate([centre - half, centre + half], axis=1),
        (velocities[parent] + taken) / 2 if settings.inertia else velocities[parent],
        _fill(windows.foreground, parent, row, column),
        kept,
    )


@kernel
def _best_distinct(
    totals: np.ndarray, searches: np.ndarray, x: np.ndarray, y: np.ndarray, apart: np.ndarray, width: int
) -> np.ndarray:
    """Rows of window, row and column: for each search, its `width` best candidates that lie `apart` from each other."""
    grid = totals.shape[1]
    chosen, found = np.empty((min(len(totals) * width, totals.size), 3), np.int64), 0
    left = totals.copy()
    first = 0
    while first < len(totals):
        stop = first
        while stop < len(totals) and searches[stop] == searches[first]:
            stop += 1
        candidates = left[first:stop].reshape(-1)
        for rank in range(width):
            best = np.argmax(candidates)
            if (
                rank
                and candidates[best] < totals[chosen[found - 1, 0], chosen[found - 1, 1], chosen[found - 1, 2]] - 5e5
            ):
                break
            window, row, column = first + best // (grid * grid), best // grid % grid, best % grid
            chosen[found, 0], chosen[found, 1], chosen[found, 2] = window, row, column
            found += 1
            for n in range(first, stop):
                for i in range(grid):
                    if abs(y[n, i] - y[window, row]) < apart[window, 1]:
                        for j in range(grid):
                            if abs(x[n, j] - x[window, column]) < apart[window, 0]:
                                left[n, i, j] = -np.inf
        first = stop
    return chosen[:found]


@kernel
def _around(maps: np.ndarray, windows: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """The mean over features near each chosen candidate; beyond the window's edge, the edge repeats."""
    _, features, grid, _ = maps.shape
    kept = np.empty((len(windows), KEPT_SIDE, KEPT_SIDE), np.uint8)
    for n in range(len(windows)):
        for i in range(KEPT_SIDE):
            row = min(max(rows[n] + i - KEPT_SIDE // 2, 0), grid - 1)
            for j in range(KEPT_SIDE):
                column = min(max(columns[n] + j - KEPT_SIDE // 2, 0), grid - 1)
                total = 0.0
                for feature in range(features):
                    total += maps[windows[n], feature, row, column]
                kept[n, i, j] = int(255 * total / features + 0.5)
    return kept


@kernel
def _fill(foreground: np.ndarray, windows: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    fill = np.empty(len(windows), np.float32)
    for n in range(len(windows)):
        patch = foreground[windows[n], rows[n] : rows[n] + PATCH, columns[n] : columns[n] + PATCH]
        fill[n] = patch.sum() / (255 * PATCH * PATCH)
    return fill


@kernel
def _trace_back(parents: np.ndarray, ends: np.ndarray) -> np.ndarray:
    rows, count = np.empty(len(parents), np.int64), 0
    for row in ends[::-1]:
        while parents[row] >= 0:
            rows[count] = row
            count += 1
            row = parents[row]
    return rows[:count][::-1]
