"""Detections that another program made."""

import numpy as np

from mmtrack.boxes import sides
from mmtrack.detectors.interface import Keyframe, detection_rows
from mmtrack.records import PERSON, VEHICLE, Origin

UPRIGHT = 1.5


class Listed:
    costly = False

    def __init__(self, numbers: np.ndarray, boxes: np.ndarray, scores: np.ndarray) -> None:
        """`numbers` are frames from 0, and `boxes` are in source pixels."""
        order = np.argsort(numbers, kind="stable")
        self._numbers, self._boxes, self._scores = numbers[order], boxes[order], scores[order]

    def detect(self, keyframe: Keyframe) -> np.ndarray:
        rows = slice(*np.searchsorted(self._numbers, [keyframe.frame.number, keyframe.frame.number + 1]))
        width, height = sides(self._boxes[rows]).T
        # The format has no classes, and each detector scores on a scale of its own: its user chose the threshold.
        labels = np.where(height > UPRIGHT * width, PERSON, VEHICLE)
        scores = np.where(self._scores[rows] == -1, 1, self._scores[rows].clip(0.3, 1))
        return detection_rows(keyframe.from_source(self._boxes[rows]), scores, labels, Origin.FILE)
