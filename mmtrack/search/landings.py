"""Where searches meet detections."""

import numpy as np

from mmtrack.boxes import areas, clipped, feet, iou, sides
from mmtrack.records import Origin
from mmtrack.scene.footage import Clip

LARGEST_AREA_CHANGE = 1.55


class Landings:
    def __init__(self, clip: Clip) -> None:
        self._size = clip.size
        self._boxes = clipped(clip.detections["box"] + hidden_margins(clip, clip.detections), clip.size)
        self._starts = np.searchsorted(clip.detections["frame"], np.arange(len(clip.frames) + 1))

    def nearest(self, frames: np.ndarray, boxes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each box, the detection in its frame that it overlaps most, and their IoU: 0 where there is none."""
        first, stop = self._starts[frames, None], self._starts[frames + 1, None]
        rows = first + np.arange((stop - first).max(initial=1))
        searched, found = clipped(boxes, self._size)[:, None], self._boxes.take(rows, axis=0, mode="clip")
        # A much larger shape is a group that the target has joined, and a much smaller one is a part of it.
        growth = np.abs(np.log((areas(found) + 1) / (areas(searched) + 1)))
        overlaps = iou(searched, found) * ((rows < stop) & (growth < np.log(LARGEST_AREA_CHANGE)))
        return first[:, 0] + overlaps.argmax(1), overlaps.max(1)


def hidden_margins(clip: Clip, detections: np.ndarray) -> np.ndarray:
    """(n, 4): add to a shape's box the part that may lie beyond the border, which comes into view as it drives in."""
    boxes, shift = detections["box"].astype(float), clip.frames["shift"][detections["frame"]]
    room = np.column_stack([boxes[:, :2] + np.minimum(shift, 0), clip.size - boxes[:, 2:] - np.maximum(shift, 0)])
    usual = clip.shape_size.height_px(feet(boxes)) if clip.shape_size else 0
    missing = np.maximum(sides(boxes).max(1), usual)[:, None] - 0.8 * sides(boxes)
    return np.tile(missing, 2) * (-1, -1, 1, 1) * ((room < 1.5) & (detections["origin"] == Origin.SHAPE)[:, None])
