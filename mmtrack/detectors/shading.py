"""Tell an object's own pixels from what it does to the light.

Shadows and pools of light scale the background smoothly and keep its hue. An object brings colours or edges of its own,
and even a black one has highlights, which lie between darker parts as no part of a shadow does.
"""

import numpy as np

from mmtrack.kernels import kernel

EDGE_CONTRAST = 22
HUE_CONTRAST = 18
HIGHLIGHT = 0.15
DEEP_SHADE = 0.55
"""Both as shares of the background's brightness."""
LIGHT, UNSURE, OWN = 0, 1, 2


@kernel
def pixel_kinds(
    pixels: np.ndarray,
    background: np.ndarray,
    grey: np.ndarray,
    empty: np.ndarray,
    differs: np.ndarray,
    highlight: float,
) -> np.ndarray:
    """LIGHT, UNSURE or OWN for each pixel that `differs`. `grey` and `empty` are the two images' brightness."""
    height, width = grey.shape
    kinds = np.zeros((height, width), np.uint8)
    lights = np.empty((height, width), np.float32)
    for y in range(height):
        up, down = max(y - 2, 0), min(y + 2, height - 1)
        for x in range(width):
            if not differs[y, x]:
                continue
            light = lights[y, x] = np.float32(grey[y, x] + 4) / np.float32(empty[y, x] + 4)
            hue = np.float32(0)
            for channel in range(3):
                hue = max(hue, abs(pixels[y, x, channel] - light * background[y, x, channel]))
            left, right = max(x - 2, 0), min(x + 2, width - 1)
            across = np.float32(grey[y, right]) - grey[y, left] - light * (np.float32(empty[y, right]) - empty[y, left])
            along = np.float32(grey[down, x]) - grey[up, x] - light * (np.float32(empty[down, x]) - empty[up, x])
            edge = max(abs(across), abs(along)) > EDGE_CONTRAST * max(1, grey[y, x] / 150)
            if hue > HUE_CONTRAST + 0.1 * grey[y, x] or (edge and light > 1):
                kinds[y, x] = OWN
            elif light < DEEP_SHADE or edge:
                kinds[y, x] = UNSURE
    for x in range(width):
        _mark_highlights(lights[:, x], differs[:, x], kinds[:, x], highlight)
    return kinds


@kernel
def _mark_highlights(lights: np.ndarray, differs: np.ndarray, kinds: np.ndarray, highlight: float) -> None:
    """Along one line, mark what is brighter than something before it and something after it in the same run."""
    start = 0
    while start < len(differs):
        stop = start
        while stop < len(differs) and differs[stop]:
            stop += 1
        if stop - start >= 3:
            darkest = start + np.argmin(lights[start:stop])
            for first, step in ((start, 1), (stop - 1, -1)):
                least = lights[first]
                for i in range(first, darkest, step):
                    least = min(least, lights[i])
                    if least < 1 and lights[i] > least + highlight:
                        kinds[i] = OWN
        start = stop + 1
