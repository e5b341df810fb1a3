"""Every metric of one tracker's output on one sequence."""

from dataclasses import dataclass

import numpy as np

from mmtrack.metrics.clear import Clear, clear
from mmtrack.metrics.closeness import Followed, followed, partners
from mmtrack.metrics.comparison import compare
from mmtrack.metrics.hota import Hota, hota
from mmtrack.metrics.identity import idf1
from mmtrack.metrics.labels import Labels


@dataclass(frozen=True)
class Evaluation:
    true_tracks: int
    tracks: int
    hota: Hota
    idf1: float
    clear: Clear
    followed: Followed

    def figures(self) -> dict[str, float | None]:
        """By their usual names. HOTA, DetA, AssA, MOTA and IDF1 are percentages, as they are published."""
        return {
            "true_tracks": self.true_tracks,
            "tracks": self.tracks,
            "HOTA": 100 * self.hota.hota,
            "DetA": 100 * self.hota.detection,
            "AssA": 100 * self.hota.association,
            "MOTA": 100 * self.clear.mota,
            "IDF1": 100 * self.idf1,
            "IDSW": self.clear.id_switches,
            "FN": self.clear.misses,
            "FP": self.clear.false_boxes,
            "MT": self.clear.mostly_tracked,
            "PT": self.clear.partly_tracked,
            "ML": self.clear.mostly_lost,
            "Frag": self.clear.fragments,
            "CDT": self.followed.cdt,
            "MOTP": self.followed.motp,
            "error_px": self.followed.error_px,
        }


def evaluate(truth: Labels, found: Labels, regions: np.ndarray | None = None) -> Evaluation:
    """`regions` (k, 4) are places that are not scored."""
    comparison = compare(truth, found, regions)
    return Evaluation(
        len(comparison.true_lengths),
        len(comparison.found_lengths),
        hota(comparison),
        idf1(comparison),
        clear(comparison),
        followed(partners(comparison)),
    )
