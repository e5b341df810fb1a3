"""The HOG score map (§2.1), read from the cache. It is zero on frames and in places that were not scanned."""

import numpy as np

from mmtrack.cues.interface import Windows, nothing_to_remember


class HogScore:
    name = "hog"
    features: tuple[str, ...] = ("hog",)
    pairwise = False
    describe = staticmethod(nothing_to_remember)

    def maps(self, windows: Windows, targets: np.ndarray, previous: Windows) -> np.ndarray:
        maps = np.zeros((len(targets), 1, windows.grid, windows.grid), np.float32)
        hog, rows = windows.clip.hog, windows.clip.frames["hog"][windows.frames]
        scanned = rows >= 0
        if scanned.any():
            x, y = ((centre[scanned] / 2 + 1e-6).astype(int) for centre in windows.candidate_centres)
            x, y = x.clip(0, hog.shape[2] - 1), y.clip(0, hog.shape[1] - 1)
            maps[scanned, 0] = hog[rows[scanned, None, None], y[:, :, None], x[:, None, :]] / np.float32(255)
        return maps
