"""Clustered colour histograms (§2.2): χ² distances from nine sections of a candidate to its target's cluster."""

import numpy as np

from mmtrack.boxes import iou
from mmtrack.cues.interface import PATCH, Windows
from mmtrack.kernels import kernel

SECTIONS = {  # left, top, right, bottom, in cells
    "whole": (0, 0, 16, 16),
    "top": (0, 0, 16, 8),
    "bottom": (0, 8, 16, 16),
    "left": (0, 0, 8, 16),
    "right": (8, 0, 16, 16),
    "head": (0, 0, 16, 4),
    "chest": (0, 4, 16, 8),
    "hips": (0, 8, 16, 12),
    "legs": (0, 12, 16, 16),
}
LEVELS = 10
BINS = 3 * LEVELS
MOST_CLUSTERED = 400
_CORNERS = np.array(list(SECTIONS.values()))
_LANES = 32  # BINS, padded to whole vectors


class ColourHistograms:
    name = "colour"
    features: tuple[str, ...] = tuple(f"colour_{section}" for section in SECTIONS)
    pairwise = False

    def describe(self, seeds: Windows) -> np.ndarray:
        """The mode that each seed's histograms climb to among those of the clip's detections (Eq. 8)."""
        own = section_histograms(seeds.pixels)
        views = seeds.clip.colours.reshape(-1, len(SECTIONS) * BINS)
        bandwidth = view_distance(seeds.clip.detections, views)
        sample = views[:: -(-len(views) // MOST_CLUSTERED) or 1]
        return mean_shift(own.reshape(len(own), views.shape[1]), sample, bandwidth).reshape(own.shape)

    def maps(self, windows: Windows, targets: np.ndarray, previous: Windows) -> np.ndarray:
        return _chi_square_maps(windows.pixels, targets, _CORNERS)


def section_histograms(patches: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """(n, sections, BINS), each summing to 1, of patches whose cells count as much as `weights` (n, PATCH, PATCH)."""
    return _histograms(patches, np.ones(patches.shape[:3], np.uint8) if weights is None else weights, _CORNERS)


def view_distance(detections: np.ndarray, views: np.ndarray) -> float:
    """The usual distance between two views of one target: of detections that overlap on successive keyframes."""
    starts = np.flatnonzero(np.diff(detections["frame"], prepend=-1, append=-1))
    distances = []
    for key in range(0, len(starts) - 2, 1 + len(starts) // 30):
        first, second, stop = starts[key : key + 3]
        before, after = np.nonzero(iou(detections["box"][first:second, None], detections["box"][second:stop]) > 0.2)
        distances += np.linalg.norm(views[first + before] - views[second + after], axis=1).tolist()
    return float(np.median(distances)) if distances else 0.0


def mean_shift(starts: np.ndarray, points: np.ndarray, bandwidth: float, rounds: int = 10) -> np.ndarray:
    """Climb from all `starts` at once with a flat kernel. A start with no point in reach stays where it is."""
    modes, moving = starts.copy(), np.arange(len(starts))
    lengths = (points**2).sum(1)
    for _ in range(rounds):
        here = modes[moving]
        near = ((here**2).sum(1)[:, None] - 2 * here @ points.T + lengths <= bandwidth**2).astype(points.dtype)
        counts = near.sum(1, keepdims=True)
        modes[moving] = np.where(counts > 0, near @ points / np.maximum(counts, 1), here)
        moving = moving[np.linalg.norm(modes[moving] - here, axis=1) > 1e-3 * bandwidth]
    return modes


@kernel
def _histograms(patches: np.ndarray, weights: np.ndarray, corners: np.ndarray) -> np.ndarray:
    histograms = np.zeros((len(patches), len(corners), BINS), np.float32)
    for n in range(len(patches)):
        for section in range(len(corners)):
            left, top, right, bottom = corners[section]
            histogram = histograms[n, section]
            for y in range(top, bottom):
                for x in range(left, right):
                    for channel in range(3):
                        histogram[channel * LEVELS + (patches[n, y, x, channel] * LEVELS >> 8)] += weights[n, y, x]
            histogram /= max(histogram.sum(), 1)
    return histograms


@kernel
def _integral_histogram(window: np.ndarray, integral: np.ndarray) -> None:
    """Fill `integral` (side + 1, (side + 1) × _LANES), whose first row and column stay zero."""
    side = len(window)
    line = np.zeros((side + 1) * _LANES, np.int16)
    for y in range(side):
        line[:] = 0
        for x in range(side):
            for channel in range(3):
                line[(x + 1) * _LANES + channel * LEVELS + (window[y, x, channel] * LEVELS >> 8)] = 1
        for i in range(side * _LANES):
            line[i + _LANES] += line[i]
        above, below = integral[y], integral[y + 1]
        for i in range(len(line)):
            below[i] = above[i] + line[i]


@kernel
def _chi_square_maps(windows: np.ndarray, models: np.ndarray, corners: np.ndarray) -> np.ndarray:
    count, side = windows.shape[:2]
    grid = side - PATCH + 1
    maps = np.empty((count, len(corners), grid, grid), np.float32)
    integral = np.zeros((side + 1, (side + 1) * _LANES), np.int16)
    model, terms = np.zeros(grid * _LANES, np.float32), np.empty(grid * _LANES, np.float32)
    for n in range(count):
        _integral_histogram(windows[n], integral)
        for section in range(len(corners)):
            left, top, right, bottom = corners[section]
            total = np.float32(3 * (right - left) * (bottom - top))
            for x in range(grid):
                for i in range(BINS):
                    model[x * _LANES + i] = models[n, section, i] * total
            for y in range(grid):
                a, b = integral[y + top, left * _LANES :], integral[y + top, right * _LANES :]
                c, d = integral[y + bottom, left * _LANES :], integral[y + bottom, right * _LANES :]
                for i in range(len(terms)):
                    seen = np.float32(np.int16(d[i] - c[i] - b[i] + a[i]))
                    terms[i] = (seen - model[i]) ** 2 / (seen + model[i] + np.float32(1e-6))
                for x in range(grid):
                    distance = np.float32(0)
                    for i in range(_LANES):
                        distance += terms[x * _LANES + i]
                    maps[n, section, y, x] = distance / (np.float32(2) * total)
    return maps
