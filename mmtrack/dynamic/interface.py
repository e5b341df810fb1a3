"""What the dynamic tracker asks of a cue: to propose a box, and to judge how alike two regions are."""

from typing import Protocol, TypeVar

import numpy as np

Observation = TypeVar("Observation")

BACKGROUND_WEIGHT = 0.1
"""What a pixel or a point counts for where the picture equals the background. Foreground adds up to 1."""


class Search(Protocol[Observation]):
    """One cue's look at the surroundings of one target in one frame."""

    def observe(self, box: np.ndarray) -> Observation:
        """What the cue sees in `box`."""

    def propose(self, remembered: Observation) -> np.ndarray | None:
        """The box that is most like `remembered`, or none if the cue has nothing to go by."""


class Cue(Protocol[Observation]):
    name: str
    frame_to_frame: bool
    """Whether it remembers the frame before. If not, it remembers the latest associated detection."""

    def search(self, image: np.ndarray, expected: np.ndarray) -> Search[Observation]:
        """`image` is (height, width, 4): BGR and foreground strength. `expected` is a box in its pixels."""

    def similarity(self, a: Observation, b: Observation) -> float:
        """The paper's p(a | b), from 0 to 1."""
