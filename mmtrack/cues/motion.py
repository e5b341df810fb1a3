"""The binned, symmetric motion model (Eq. 5 and 6), in object heights a second so that it carries between cameras."""

import numpy as np

from mmtrack.boxes import centres, sides
from mmtrack.cues.interface import Windows, nothing_to_remember

BIN_EDGES = (0.0, 0.3, 0.75, 1.5, 2.5, 4.0, 6.0)


class Motion:
    name = "motion"
    features: tuple[str, ...] = tuple(f"motion_from_{edge:g}" for edge in BIN_EDGES)
    pairwise = True
    describe = staticmethod(nothing_to_remember)

    def maps(self, windows: Windows, targets: np.ndarray, previous: Windows) -> np.ndarray:
        # The nudge keeps a speed that lies exactly on an edge from depending on rounding.
        reached = step_speeds(windows, previous)[:, None] >= np.float32(BIN_EDGES)[:, None, None] - 1e-4
        reached[:, :-1] ^= reached[:, 1:]
        return reached.astype(np.float32)


def step_speeds(windows: Windows, previous: Windows) -> np.ndarray:
    """(n, grid, grid): the speed that each candidate implies, in heights a second."""
    times_us = windows.clip.frames["time_us"]
    step_s = np.maximum(np.abs(times_us[windows.frames] - times_us[previous.frames]), 1) / 1e6
    unit = (sides(previous.boxes)[:, 1] * step_s)[:, None]
    origin = centres(previous.boxes)
    x, y = windows.candidate_centres()
    across, down = (((x - origin[:, :1]) / unit).astype(np.float32), ((y - origin[:, 1:]) / unit).astype(np.float32))
    return np.sqrt(across[:, None, :] ** 2 + down[:, :, None] ** 2)
