"""Smooth-edged shapes at continuous pixel positions, so that slow movement doesn't step."""

from collections.abc import Sequence

import cv2
import numpy as np

Colour = Sequence[float]
"""Blue, green and red, from 0 to 255."""

FRACTION_BITS = 4
SUN = np.array([-0.62, -0.35, 0.70])
"""Towards it."""


def fixed(pixels: np.ndarray) -> np.ndarray:
    """OpenCV's fixed-point coordinates, which put a pixel's centre at a whole number."""
    return np.rint((pixels - 0.5) * 2**FRACTION_BITS).astype(np.int32)


def fill(image: np.ndarray, corners: np.ndarray, colour: Colour) -> None:
    """A convex polygon, with `fixed` corners."""
    if len(corners):
        cv2.fillConvexPoly(image, corners, colour, cv2.LINE_AA, FRACTION_BITS)


def disc(image: np.ndarray, centre: np.ndarray, radius_px: float, colour: Colour) -> None:
    radius = round(max(radius_px - 0.5, 0.1) * 2**FRACTION_BITS)
    cv2.circle(image, centre.tolist(), radius, colour, cv2.FILLED, cv2.LINE_AA, FRACTION_BITS)


def shade_of(points: np.ndarray) -> np.ndarray:
    """Where the sun casts world points (..., 3) on the ground."""
    return points - points[..., 2:] * (SUN / SUN[2])
