"""Appearance templates (§2.3): mean absolute difference from the seed's patch, and from the previous step's."""

import numpy as np

from mmtrack.cues.interface import Windows, nothing_to_remember
from mmtrack.kernels import kernel


class FirstTemplate:
    name = "first_template"
    features: tuple[str, ...] = ("first_template",)
    pairwise = False

    def describe(self, seeds: Windows) -> np.ndarray:
        return seeds.pixels

    def maps(self, windows: Windows, targets: np.ndarray, previous: Windows) -> np.ndarray:
        return template_distances(windows.pixels, targets)[:, None]


class PreviousTemplate:
    name = "previous_template"
    features: tuple[str, ...] = ("previous_template",)
    pairwise = True
    describe = staticmethod(nothing_to_remember)

    def maps(self, windows: Windows, targets: np.ndarray, previous: Windows) -> np.ndarray:
        return template_distances(windows.pixels, previous.pixels)[:, None]


def template_distances(windows: np.ndarray, patches: np.ndarray) -> np.ndarray:
    """(n, grid, grid) from 0 to 1, for colours (n, side, side, 4) or for one channel (n, side, side)."""
    count, side, cells = *windows.shape[:2], patches.shape[1]
    depth, channels = (4, 3) if windows.ndim == 4 else (1, 1)
    sums = _absolute_differences(
        np.ascontiguousarray(windows).reshape(count, side, side * depth),
        np.ascontiguousarray(patches).reshape(count, cells * cells * depth),
        cells,
    )
    sums *= np.float32(1 / (255 * channels * cells * cells))
    return sums


@kernel
def _absolute_differences(windows: np.ndarray, patches: np.ndarray, cells: int) -> np.ndarray:
    count, side, row_bytes = windows.shape
    depth, grid = row_bytes // side, side - cells + 1
    width = cells * depth
    sums = np.empty((count, grid, grid), np.float32)
    # With a column of the window copied out, each candidate is one long run of bytes, which vectorises best.
    column = np.empty(side * width, np.uint8)
    for n in range(count):
        patch = patches[n]
        for x in range(grid):
            for y in range(side):
                source, copy = windows[n, y, x * depth :], column[y * width :]
                for i in range(width):
                    copy[i] = source[i]
            for y in range(grid):
                candidate = column[y * width :]
                total = np.int32(0)
                for i in range(len(patch)):
                    total = np.int32(total + np.int32(abs(np.int32(np.int32(candidate[i]) - np.int32(patch[i])))))
                sums[n, y, x] = total
    return sums
