"""One target, and the weights that it gives its cues (§2)."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mmtrack.boxes import areas, around, centres, sides
from mmtrack.dynamic.interface import Cue
from mmtrack.settings import TrackSettings

DISTANCE_UNIT = 0.15
"""The d of Eq. 2 is the distance between centres, in this share of the target's size."""
LEAST_WEIGHT = 0.05
"""No cue is ever dropped: if the others failed next, no detection could be associated, and none could bring it back."""
VELOCITY_MEMORY_S = 0.4


def cue_weights(similarities: np.ndarray, distances: np.ndarray, before: np.ndarray) -> np.ndarray:
    """Eq. 2, for any number of cues. Where none matches it is 0/0, and the weights stay as they were `before`."""
    support = similarities * np.exp(-distances)
    if not support.any():
        return before
    floor = min(LEAST_WEIGHT, 0.5 / len(support))
    return floor + (1 - floor * len(support)) * support / support.sum()


class Target:
    """Each frame takes one `predict`, any number of `likelihood`s, and one `settle`."""

    def __init__(self, image: np.ndarray, box: np.ndarray, cues: Sequence[Cue[Any]], settings: TrackSettings) -> None:
        self.cues, self._settings = cues, settings
        self.box = box.astype(float)
        self.weights = np.full(len(cues), 1 / len(cues))
        self._memories = [cue.search(image, self.box).observe(self.box) for cue in cues]
        self._velocity = np.zeros(2)
        self._age_s = 0.0

    def predict(self, image: np.ndarray, step_s: float) -> None:
        """Move `box` into the next frame: the weighted mean of the cues' hypotheses."""
        self._before, self._step_s = self.box, step_s
        expected = around(centres(self.box) + self._velocity * step_s, sides(self.box))
        self._searches = [cue.search(image, expected) for cue in self.cues]
        proposals = (search.propose(memory) for search, memory in zip(self._searches, self._memories))
        self.hypotheses = {i: box for i, box in enumerate(proposals) if box is not None}
        self.box = self.combined() if self.hypotheses else expected

    def resemblance(self, cue: int, box: np.ndarray) -> float:
        """How like what the cue remembers `box` is."""
        return self.cues[cue].similarity(self._searches[cue].observe(box), self._memories[cue])

    def likelihood(self, detection: np.ndarray) -> float:
        """Eq. 6, over the cues that found something."""
        heard = list(self.hypotheses) or list(range(len(self.cues)))
        similarities = [self._similarity(i, detection, self.box) for i in heard]
        return float(self.weights[heard] @ similarities / self.weights[heard].sum())

    def settle(self, detection: np.ndarray | None) -> None:
        """End the frame. With an associated detection, blend it in (Eq. 8) and judge the cues by the result."""
        if detection is not None:
            share = self._settings.dynamic_prediction_share
            self.box = share * self.box + (1 - share) * detection
            if self._settings.dynamic_weights:
                self.weights = cue_weights(*self._approximations(), self.weights)
        for i, cue in enumerate(self.cues):
            if cue.frame_to_frame or detection is not None:
                self._memories[i] = self._searches[i].observe(self.box)
        if self._settings.inertia:
            self._age_s += self._step_s
            taken = (centres(self.box) - centres(self._before)) / self._step_s
            self._velocity += (taken - self._velocity) * min(self._step_s / min(self._age_s, VELOCITY_MEMORY_S), 1)

    def combined(self) -> np.ndarray:
        weights = self.weights[list(self.hypotheses)]
        return weights @ np.array(list(self.hypotheses.values())) / weights.sum()

    def _similarity(self, cue: int, a: np.ndarray, b: np.ndarray) -> float:
        return self.cues[cue].similarity(self._searches[cue].observe(a), self._searches[cue].observe(b))

    def _approximations(self) -> tuple[np.ndarray, np.ndarray]:
        similarities, distances = np.zeros((2, len(self.cues)))
        unit = DISTANCE_UNIT * np.sqrt(areas(self.box))
        for i, box in self.hypotheses.items():
            similarities[i] = self._similarity(i, self.box, box)
            distances[i] = np.hypot(*(centres(box) - centres(self.box))) / unit
        return similarities, distances
