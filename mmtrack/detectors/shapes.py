"""Foreground shapes: whatever differs from the background in a way that light alone doesn't explain."""

from dataclasses import dataclass

import cv2
import numpy as np

from mmtrack.boxes import areas, inside
from mmtrack.detectors.shading import EDGE_CONTRAST, OWN, pixel_kinds
from mmtrack.detectors.waists import COMPACT, bodies
from mmtrack.kernels import kernel
from mmtrack.records import TILE_PX
from mmtrack.scene.foreground import FOREGROUND, Foreground, Sight
from mmtrack.scene.uncovering import GHOST_CONTRAST

FEWEST_PIXELS = 30
LEAST_NOVEL = 0.25
LEAST_OWN = 0.02
BLUR_PX = 0.7
"""Blur spreads an object over this much more of the background on each side."""
RIM = 0.06
"""How far an object's dark parts may reach beyond its last highlight, as a share of its size."""
_SPECK, _CRACK, _NEARBY = (np.ones((side, side), np.uint8) for side in (3, 5, 7))


@dataclass(frozen=True)
class Shapes:
    boxes: np.ndarray
    """(n, 4), without cast shadows."""
    mask: np.ndarray
    """(height, width) 1 on the shapes' pixels."""


def find_shapes(sight: Sight, foreground: Foreground, before: Sight | None = None) -> Shapes:
    """The shapes in `sight`. What has stood still since `before` and is no object joins the background instead."""
    mask = np.zeros(sight.pixels.shape[:2], np.uint8)
    region = _busy_region(sight)
    if region is None:
        return Shapes(np.empty((0, 4)), mask)
    pixels, background = np.ascontiguousarray(sight.pixels[region]), np.ascontiguousarray(foreground.background[region])
    differs = (cv2.extractChannel(pixels, 3) >= FOREGROUND).view(np.uint8)
    differs &= cv2.dilate(cv2.erode(differs, _SPECK), _CRACK)
    grey, empty = cv2.cvtColor(pixels, cv2.COLOR_BGRA2GRAY), cv2.cvtColor(background, cv2.COLOR_BGRA2GRAY)
    raw = np.ascontiguousarray(sight.raw[region])
    kinds = pixel_kinds(
        raw, sight.gains.astype(np.float32), background, cv2.cvtColor(raw, cv2.COLOR_BGRA2GRAY), empty, differs
    )
    solid = cv2.morphologyEx(np.minimum(kinds, 1), cv2.MORPH_CLOSE, _CRACK)
    count, labels = _parted(solid)
    earlier = cv2.cvtColor(before.pixels[region], cv2.COLOR_BGRA2GRAY) if before else grey
    # Blur, a misaligned edge or a swaying branch shows nothing that the background doesn't have close by.
    novel = cv2.max(cv2.subtract(grey, cv2.dilate(empty, _NEARBY)), cv2.subtract(cv2.erode(empty, _NEARBY), grey))
    whole, own, tallies = _measure(labels, count, kinds, grey, empty, earlier, novel)
    area, owned, changed, new, outline, outline_here, outline_there = tallies.T
    still = (changed < 0.05 * area) & (before is not None)
    # Where something has left, its outline is in the background and not in the frame.
    ghost = outline_there > GHOST_CONTRAST * outline_here
    real = (
        (area >= FEWEST_PIXELS)
        & (new > LEAST_NOVEL * area)
        & (outline_here > EDGE_CONTRAST * 0.6 * outline)
        & ~(still & ghost)
    )
    stale = still & ~real & (area >= FEWEST_PIXELS)
    if stale.any():
        foreground.absorb(sight, region, cv2.dilate(stale[labels].view(np.uint8), _NEARBY).view(bool) & ~real[labels])
    corner = np.array([region[1].start, region[0].start] * 2)
    rim = 1 + RIM * np.sqrt(area)[:, None]
    trimmed = np.rint(
        np.column_stack([np.maximum(own[:, :2] - rim, whole[:, :2]), np.minimum(own[:, 2:] + rim, whole[:, 2:])])
    )
    boxes = np.where((owned > LEAST_OWN * area)[:, None], trimmed, whole)[real].astype(float)
    boxes += BLUR_PX * np.array([1, 1, -1, -1]) * ((boxes + corner) % np.tile(mask.shape[::-1], 2) > 0)
    # A window or a sunroof can come apart from the body around it.
    part = (inside(boxes[:, None], boxes) > 0.9) & (areas(boxes)[:, None] < 0.15 * areas(boxes))
    mask[region] = _chosen(labels, real)
    return Shapes(boxes[~part.any(1)] + corner, mask)


def _parted(solid: np.ndarray) -> tuple[int, np.ndarray]:
    """Connected components, with bodies that only touch given labels of their own."""
    count, labels, extents, _ = cv2.connectedComponentsWithStats(solid)
    for label, (left, top, width, height, area) in enumerate(extents.tolist()):
        if label and 6 * FEWEST_PIXELS <= area < COMPACT * width * height:
            own = labels[top : top + height, left : left + width]
            parts = bodies((own == label).view(np.uint8))
            if parts is not None:
                np.copyto(own, parts + (count - 2), where=parts > 1)
                count += int(parts.max()) - 1
    return count, labels


def _busy_region(sight: Sight) -> tuple[slice, slice] | None:
    left, top, width, height = (TILE_PX * value for value in cv2.boundingRect(sight.busy.view(np.uint8)))
    if not width:
        return None
    return slice(max(top - TILE_PX, 0), top + height + TILE_PX), slice(max(left - TILE_PX, 0), left + width + TILE_PX)


@kernel
def _measure(
    labels: np.ndarray,
    count: int,
    kinds: np.ndarray,
    grey: np.ndarray,
    empty: np.ndarray,
    earlier: np.ndarray,
    novel: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each label: its box; the box of its OWN pixels; and its pixels, those that are OWN, those that changed,
    its outline's length, and the contrast along its outline in the frame and in the background."""
    height, width = labels.shape
    boxes = np.zeros((2, count, 4), np.int64)
    boxes[:, :, :2] = max(height, width)
    tallies = np.zeros((count, 7), np.int64)
    for y in range(height):
        for x in range(width):
            label = labels[y, x]
            if not label:
                continue
            for layer in range(2 if kinds[y, x] == OWN else 1):
                box = boxes[layer, label]
                box[0], box[1], box[2], box[3] = min(box[0], x), min(box[1], y), max(box[2], x + 1), y + 1
                tallies[label, layer] += 1
            tallies[label, 2] += abs(np.int32(grey[y, x]) - np.int32(earlier[y, x])) > EDGE_CONTRAST // 2
            tallies[label, 3] += novel[y, x] > EDGE_CONTRAST // 2
            if 2 <= x < width - 2 and 2 <= y < height - 2:
                for dy, dx in ((0, 1), (0, -1), (1, 0), (-1, 0)):
                    if not labels[y + dy, x + dx]:
                        tallies[label, 4] += 1
                        tallies[label, 5] += abs(
                            np.int32(grey[y + 2 * dy, x + 2 * dx]) - np.int32(grey[y - 2 * dy, x - 2 * dx])
                        )
                        tallies[label, 6] += abs(
                            np.int32(empty[y + 2 * dy, x + 2 * dx]) - np.int32(empty[y - 2 * dy, x - 2 * dx])
                        )
    return boxes[0], boxes[1], tallies


@kernel
def _chosen(labels: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    flat = labels.reshape(-1)
    chosen = np.empty(len(flat), np.uint8)
    for i in range(len(flat)):
        chosen[i] = wanted[np.uint32(flat[i])]
    return chosen.reshape(labels.shape)
