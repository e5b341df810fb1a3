"""The colour cue (§3.1): a kernel-weighted histogram, its Bhattacharyya coefficient, and mean shift."""

from dataclasses import dataclass

import numpy as np

from mmtrack.dynamic.interface import BACKGROUND_WEIGHT
from mmtrack.kernels import kernel

BINS = 16**3
MOST_SHIFTS = 20
SETTLED_PX = 0.05
LEAST_SIMILARITY = 0.2
"""Below this, mean shift has only chance colours to climb."""


class Colour:
    name = "colour"
    frame_to_frame = False

    def search(self, image: np.ndarray, expected: np.ndarray) -> "_Search":
        return _Search(image, expected)

    def similarity(self, a: np.ndarray, b: np.ndarray) -> float:
        """Eq. 3. Observations are the roots of histograms, which makes it a dot product."""
        return float(a @ b)


@dataclass(frozen=True)
class _Search:
    image: np.ndarray
    expected: np.ndarray

    def observe(self, box: np.ndarray) -> np.ndarray:
        return root_histogram(self.image, box, BACKGROUND_WEIGHT)

    def propose(self, remembered: np.ndarray) -> np.ndarray | None:
        box = mean_shift(self.image, self.expected, remembered, BACKGROUND_WEIGHT)
        return box if self.observe(box) @ remembered >= LEAST_SIMILARITY else None


@kernel
def _ellipse(image: np.ndarray, box: np.ndarray, background_weight: float) -> tuple[np.ndarray, np.ndarray]:
    """The pixels in the box's ellipse: their bins, and rows of x, y, weight and the Epanechnikov kernel's value."""
    x0, x1 = max(int(box[0]), 0), min(int(box[2]) + 1, image.shape[1])
    y0, y1 = max(int(box[1]), 0), min(int(box[3]) + 1, image.shape[0])
    most = max(x1 - x0, 0) * max(y1 - y0, 0)
    bins, pixels, count = np.empty(most, np.uint16), np.empty((most, 4), np.float32), 0
    for y in range(y0, y1):
        down = ((2 * y + 1 - box[1] - box[3]) / (box[3] - box[1])) ** 2
        for x in range(x0, x1):
            profile = 1 - down - ((2 * x + 1 - box[0] - box[2]) / (box[2] - box[0])) ** 2
            if profile > 0:
                bins[count] = (image[y, x, 0] >> 4) << 8 | (image[y, x, 1] >> 4) << 4 | image[y, x, 2] >> 4
                pixels[count, 0], pixels[count, 1] = x + 0.5, y + 0.5
                pixels[count, 2], pixels[count, 3] = background_weight + image[y, x, 3] / 255, profile
                count += 1
    return bins[:count], pixels[:count]


@kernel
def _histogram(bins: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    counts = np.zeros(BINS, np.float32)
    for i in range(len(bins)):
        counts[bins[i]] += pixels[i, 2] * pixels[i, 3]
    return counts


@kernel
def root_histogram(image: np.ndarray, box: np.ndarray, background_weight: float) -> np.ndarray:
    """(BINS,) the square roots of the box's colour shares; all zero for a box outside the image."""
    counts = _histogram(*_ellipse(image, box, background_weight))
    return np.sqrt(counts / max(counts.sum(), np.float32(1e-12)))


@kernel
def mean_shift(image: np.ndarray, start: np.ndarray, wanted: np.ndarray, background_weight: float) -> np.ndarray:
    """Move the box `start` to the nearest peak of its similarity to the root histogram `wanted`."""
    box = start.copy()
    for _ in range(MOST_SHIFTS):
        bins, pixels = _ellipse(image, box, background_weight)
        counts = _histogram(bins, pixels)
        total = x = y = 0.0
        for i in range(len(bins)):
            weight = pixels[i, 2] * wanted[bins[i]] / np.sqrt(counts[bins[i]])
            total, x, y = total + weight, x + weight * pixels[i, 0], y + weight * pixels[i, 1]
        if total == 0:
            break
        # The image's edge cuts the ellipse, so the step is measured from the middle of what is left of it.
        across, down = x / total - pixels[:, 0].mean(), y / total - pixels[:, 1].mean()
        box[0::2] += across
        box[1::2] += down
        if np.hypot(across, down) < SETTLED_PX:
            break
    return box
