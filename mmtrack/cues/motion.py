"""The binned, symmetric motion model (Eq. 5 and 6), in object heights a second so that it carries between cameras."""

import numpy as np

from mmtrack.cues.interface import Windows, nothing_to_remember
from mmtrack.kernels import kernel

BIN_EDGES = (0.0, 0.3, 0.75, 1.5, 2.5, 4.0, 6.0)


class Motion:
    name = "motion"
    features: tuple[str, ...] = tuple(f"motion_from_{edge:g}" for edge in BIN_EDGES)
    pairwise = True
    describe = staticmethod(nothing_to_remember)

    def maps(self, windows: Windows, targets: np.ndarray, previous: Windows) -> np.ndarray:
        return _binned(step_speeds(windows, previous))


def step_speeds(windows: Windows, previous: Windows) -> np.ndarray:
    """(n, grid, grid): the speed that each candidate implies, in heights a second."""
    return _speeds(windows.candidate_centres, previous.boxes, windows.clip.steps_s(previous.frames, windows.frames))


@kernel
def _speeds(places: np.ndarray, origins: np.ndarray, steps_s: np.ndarray) -> np.ndarray:
    speeds = np.empty((len(origins), places.shape[2], places.shape[2]), np.float32)
    for n, row, column in np.ndindex(speeds.shape):
        across = places[0, n, column] - (origins[n, 0] + origins[n, 2]) / 2
        down = places[1, n, row] - (origins[n, 1] + origins[n, 3]) / 2
        speeds[n, row, column] = np.sqrt(across**2 + down**2) / ((origins[n, 3] - origins[n, 1]) * steps_s[n])
    return speeds


@kernel
def _binned(speeds: np.ndarray) -> np.ndarray:
    maps = np.zeros((len(speeds), len(BIN_EDGES), *speeds.shape[1:]), np.float32)
    for n, row, column in np.ndindex(speeds.shape):
        passed = 0
        for edge in BIN_EDGES[1:]:
            # The nudge keeps a speed that lies exactly on an edge from depending on rounding.
            passed += int(speeds[n, row, column] >= edge - 1e-4)
        maps[n, passed, row, column] = 1
    return maps
