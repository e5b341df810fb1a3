"""The local-feature cue (§3.2): matched interest points give the shift and the change of scale.

The paper's SURF is in no OpenCV wheel. SIFT stands in: it too gives each point a scale.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from mmtrack.boxes import areas, around, centres, clipped, sides
from mmtrack.dynamic.interface import BACKGROUND_WEIGHT

TARGET_SIZE_PX = 30
"""Each window is scaled until the root of its target's area is this, so that all targets cost the same."""
REACH = 0.3
"""How far the window goes beyond the expected box, in target sizes."""
CONTRAST = 0.02
LONGEST_DISTANCE = 0.55
"""Between descriptors of length 1 that match."""
AGREEMENT = 0.1
"""Matches whose shifts differ by less than this many target sizes agree."""
FEWEST_MATCHES = 2
LARGEST_GROWTH = 1.05
"""In one frame. Eq. 5 compounds its errors, and would otherwise run away."""


@dataclass(frozen=True)
class Points:
    """The interest points in a box."""

    box: np.ndarray
    places: np.ndarray
    scales: np.ndarray
    weights: np.ndarray
    descriptors: np.ndarray

    def within(self, box: np.ndarray) -> "Points":
        rows = ((self.places >= box[:2]) & (self.places <= box[2:])).all(1)
        return Points(box, self.places[rows], self.scales[rows], self.weights[rows], self.descriptors[rows])


class Features:
    name = "features"
    frame_to_frame = True

    def __init__(self, scale_damping: float) -> None:
        """`scale_damping` is the θ of Eq. 5."""
        self._scale_damping = scale_damping
        self._sift = cv2.SIFT.create(contrastThreshold=CONTRAST, sigma=1.2)

    def search(self, image: np.ndarray, expected: np.ndarray) -> "_Search":
        size = np.sqrt(areas(expected))
        window = around(centres(expected), sides(expected) + 2 * REACH * size)
        left, top, right, bottom = np.rint(clipped(window, (image.shape[1], image.shape[0]))).astype(int).tolist()
        crop, zoom = image[top:bottom, left:right], TARGET_SIZE_PX / max(size, 8)
        scaled = round(crop.shape[1] * zoom), round(crop.shape[0] * zoom)
        found = None
        if min(scaled) >= 8:
            grey = cv2.cvtColor(crop, cv2.COLOR_BGRA2GRAY)
            grey = cv2.resize(grey, scaled, interpolation=cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC)
            found, descriptors = self._sift.detectAndCompute(grey, None)
        if not found:
            nothing = Points(window, np.empty((0, 2)), np.empty(0), np.empty(0), np.empty((0, 128), np.float32))
            return _Search(nothing, self._scale_damping)
        places = (np.array([point.pt for point in found]) + 0.5) * np.divide(crop.shape[1::-1], scaled)
        scales = np.array([point.size for point in found]) / zoom
        columns, rows = places.astype(int).T
        weights = BACKGROUND_WEIGHT + crop[rows, columns, 3] / 255
        descriptors /= np.linalg.norm(descriptors, axis=1, keepdims=True) + 1e-9
        points = Points(window, places + np.array([left, top]), scales, weights, descriptors)
        return _Search(points, self._scale_damping)

    def similarity(self, a: Points, b: Points) -> float:
        """Eq. 4."""
        return 2 * len(matches(a, b)[0]) / max(len(a.places) + len(b.places), 1)


@dataclass(frozen=True)
class _Search:
    points: Points
    scale_damping: float

    def observe(self, box: np.ndarray) -> Points:
        return self.points.within(box)

    def propose(self, remembered: Points) -> np.ndarray | None:
        before, now = matches(remembered, self.points)
        if len(before) < FEWEST_MATCHES:
            return None
        shifts = self.points.places[now] - remembered.places[before]
        weights = np.minimum(remembered.weights[before], self.points.weights[now])
        # A box also holds points of the ground and of passers-by: only the largest group that moves as one counts.
        agree = np.linalg.norm(shifts[:, None] - shifts, axis=-1) <= AGREEMENT * np.sqrt(areas(remembered.box))
        group = agree[(agree @ weights).argmax()]
        # SIFT repeats a point for each of its orientations, and those agree whether the match is right or wrong.
        if len(set(self.points.places[now[group], 0].tolist())) < FEWEST_MATCHES:
            return None
        shift = weights[group] @ shifts[group] / weights[group].sum()
        growth = scale_change(remembered.scales[before[group]], self.points.scales[now[group]], self.scale_damping)
        return around(centres(remembered.box) + shift, sides(remembered.box) * growth)


def matches(a: Points, b: Points) -> tuple[np.ndarray, np.ndarray]:
    """Rows of `a` and of `b` whose descriptors are close, and each other's nearest."""
    if not len(a.places) or not len(b.places):
        return np.empty(0, int), np.empty(0, int)
    cosines = a.descriptors @ b.descriptors.T
    nearest = cosines.argmax(1)
    mutual = cosines.argmax(0)[nearest] == np.arange(len(nearest))
    rows = np.flatnonzero(mutual & (cosines.max(1) > 1 - LONGEST_DISTANCE**2 / 2))
    return rows, nearest[rows]


def scale_change(before: np.ndarray, now: np.ndarray, damping: float) -> float:
    """Eq. 5, from the scales of matched points."""
    growth = 1 + (now.mean() - before.mean()) / ((1 + damping) * before.mean())
    return float(min(max(growth, 1 / LARGEST_GROWTH), LARGEST_GROWTH))
