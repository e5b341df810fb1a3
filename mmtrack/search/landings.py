"""Where searches meet detections."""

import numpy as np

from mmtrack.boxes import clipped, iou
from mmtrack.scene.footage import Clip


class Landings:
    def __init__(self, clip: Clip) -> None:
        self._size = clip.size
        self._boxes = clipped(clip.detections["box"].astype(float), clip.size)
        self._starts = np.searchsorted(clip.detections["frame"], np.arange(len(clip.frames) + 1))

    def nearest(self, frames: np.ndarray, boxes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each box, the detection in its frame that it overlaps most, and their IoU: 0 where there is none."""
        first, stop = self._starts[frames, None], self._starts[frames + 1, None]
        rows = first + np.arange((stop - first).max(initial=1))
        overlaps = iou(clipped(boxes, self._size)[:, None], self._boxes.take(rows, axis=0, mode="clip")) * (rows < stop)
        return first[:, 0] + overlaps.argmax(1), overlaps.max(1)
