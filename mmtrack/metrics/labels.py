"""A table of boxes by frame and identity: ground truth, a tracker's output, or detections."""

from dataclasses import dataclass, fields

import numpy as np


@dataclass(frozen=True)
class Labels:
    """One row for each box."""

    frames: np.ndarray
    """(n,) from 0."""
    ids: np.ndarray
    """(n,) -1 for detections."""
    boxes: np.ndarray
    """(n, 4) in 0-based source pixels."""
    scores: np.ndarray
    """(n,) a detector's confidence. In ground truth, 0 marks a row that is not scored."""
    classes: np.ndarray
    """(n,) MOTChallenge's class numbers, or -1."""
    lines: np.ndarray
    """(n,) where each row stands in its file, from 1; 0 for rows from memory."""

    @classmethod
    def of(cls, frames: np.ndarray, ids: np.ndarray, boxes: np.ndarray, scores: np.ndarray | None = None) -> "Labels":
        count = len(frames)
        return cls(
            np.asarray(frames, np.int64),
            np.asarray(ids, np.int64),
            np.asarray(boxes, float).reshape(count, 4),
            np.ones(count) if scores is None else np.asarray(scores, float),
            np.full(count, -1),
            np.zeros(count, np.int64),
        )

    def __len__(self) -> int:
        return len(self.frames)

    def take(self, rows: np.ndarray) -> "Labels":
        return Labels(*(getattr(self, column.name)[rows] for column in fields(self)))

    def rows_by_frame(self) -> dict[int, np.ndarray]:
        return _groups(self.frames, np.argsort(self.frames, kind="stable"))

    def rows_by_track(self) -> dict[int, np.ndarray]:
        """Each identity's rows, in frame order."""
        return _groups(self.ids, np.lexsort((self.frames, self.ids)))


def _groups(keys: np.ndarray, order: np.ndarray) -> dict[int, np.ndarray]:
    values, starts = np.unique(keys[order], return_index=True)
    return dict(zip(values.tolist(), np.split(order, starts[1:])))
