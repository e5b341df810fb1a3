"""Whether a picture shows a scene at all, and whether two show the same one."""

from collections.abc import Iterable

import cv2
import numpy as np

LEAST_SPREAD = 5
SCREEN_LEVEL = 30
"""Some colour of a black or a blue screen is below this."""
CAPTIONS = 0.15
"""The share of the height, at the top and at the bottom, in which cameras print their clocks."""
LEAST_LIKENESS = 0.12
LEAST_LIKENESS_NEARBY = 0.2
NEARBY = 0.08
"""The share of the image by which a view may have drifted and still be the same."""


def is_flat(image: np.ndarray) -> bool:
    """Whether a BGRA image is one shade but for a little print, as a recorder's is when it has no signal.

    Plain grey with marks across it may be a road: those screens are black or blue.
    """
    low, high = np.percentile(_small_grey(image)[::2, ::2], [8, 92])
    if high - low >= LEAST_SPREAD:
        return False
    shade = np.median(image[::16, ::16, :3], axis=(0, 1))
    return bool(shade.min() < SCREEN_LEVEL or fine_contrast(image) < LEAST_SPREAD)


def between_captions(image: np.ndarray) -> np.ndarray:
    margin = int(CAPTIONS * len(image))
    return image[margin : len(image) - margin]


def fine_contrast(image: np.ndarray) -> float:
    """The glow through a covered lens has none."""
    edges = cv2.morphologyEx(_small_grey(image), cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    return float(between_captions(edges).max())


def edges_are_gone(image: np.ndarray, background: np.ndarray) -> bool:
    """Light changes the strength of a scene's edges, but not where they lie."""
    seen, expected = _edge_directions(image), _edge_directions(background)
    return float(np.abs(np.vdot(expected, seen)) / max(np.vdot(expected, expected).real, 1e-6)) < LEAST_LIKENESS


def number_views(backgrounds: Iterable[np.ndarray]) -> list[int | None]:
    """Which view each of a camera's successive backgrounds shows; none for a flat one, or one of another shape.

    Each is compared with the latest of every view so far, so that day can pass into night.
    """
    latest: list[np.ndarray] = []
    numbers: list[int | None] = []
    for background in backgrounds:
        edges = between_captions(_edge_directions(background))
        if is_flat(background) or (latest and edges.shape != latest[0].shape):
            numbers.append(None)
            continue
        likenesses = [_likeness_nearby(edges, earlier) for earlier in latest]
        number = int(np.argmax([*likenesses, LEAST_LIKENESS_NEARBY]))
        latest[number : number + 1] = [edges]
        numbers.append(number)
    return numbers


def _likeness_nearby(a: np.ndarray, b: np.ndarray) -> float:
    """From 0 to 1: how well two fields of edges agree at the best of all small shifts."""
    rows, columns = (np.arange(-int(NEARBY * side), int(NEARBY * side) + 1) for side in a.shape)
    agreement = np.fft.ifft2(np.fft.fft2(a) * np.fft.fft2(b).conj()).real[np.ix_(rows, columns)]
    return float(agreement.max() / max(np.linalg.norm(a) * np.linalg.norm(b), 1e-6))


def _small_grey(image: np.ndarray) -> np.ndarray:
    return cv2.resize(cv2.cvtColor(image, cv2.COLOR_BGRA2GRAY), None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA)


def _edge_directions(image: np.ndarray) -> np.ndarray:
    along_y, along_x = np.gradient(_small_grey(image).astype(np.float32))
    gradient = along_x + 1j * along_y
    return gradient / (np.abs(gradient) + 4)
