"""Which detection belongs to which target (§4)."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import linear_sum_assignment

from mmtrack.boxes import iou
from mmtrack.dynamic.target import Target

LEAST_IOU = 0.2
"""Pairs that overlap less are not compared: look-alikes elsewhere in the picture are no candidates."""


def associate(targets: Sequence[Target], detections: np.ndarray, least_likelihood: float) -> dict[int, int]:
    """The row of `detections` (n, 4) for each target that gets one: the best assignment in the matrix of Eq. 7."""
    boxes = np.reshape([target.box for target in targets], (-1, 4))
    likelihoods = np.zeros((len(targets), len(detections)))
    for row, column in zip(*np.nonzero(iou(boxes[:, None], detections) >= LEAST_IOU)):
        likelihoods[row, column] = targets[row].likelihood(detections[column])
    # Gated before the assignment, or two pairs that will be refused could displace one good pair.
    likelihoods[likelihoods < least_likelihood] = 0
    pairs = zip(*linear_sum_assignment(likelihoods, maximize=True))
    return {int(row): int(column) for row, column in pairs if likelihoods[row, column]}
