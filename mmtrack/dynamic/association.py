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
    overlaps = iou(boxes[:, None], detections)
    likelihoods = np.zeros_like(overlaps)
    for row, column in zip(*np.nonzero(overlaps >= LEAST_IOU)):
        likelihoods[row, column] = targets[row].likelihood(detections[column])
    # Gated before the assignment, or two pairs that will be refused could displace one good pair. Where people touch,
    # all their boxes look alike, so the overlap counts too.
    gains = np.where(likelihoods >= least_likelihood, likelihoods * overlaps, 0)
    pairs = zip(*linear_sum_assignment(gains, maximize=True))
    return {int(row): int(column) for row, column in pairs if gains[row, column]}
