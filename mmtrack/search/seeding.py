"""Search both ways from every detection that a block owns (§5), each as far as it needs to go."""

from dataclasses import dataclass

import numpy as np

from mmtrack.cues.interface import Windows
from mmtrack.records import PERSON
from mmtrack.scene.footage import Clip
from mmtrack.search.beam import Paths, beam_search
from mmtrack.search.landings import Landings, hidden_margins
from mmtrack.search.targets import Targets
from mmtrack.search.weights import Weights
from mmtrack.settings import TrackSettings

LANDING_IOU = 0.45
CARRIED_LANDING_IOU = 0.55
ESTABLISHED_US = 600_000
"""How long a chain of detections must last for its end to be carried on."""
FADED = 0.3
"""A search has lost its target when this share of the seed's foreground is left."""


@dataclass(frozen=True)
class Searches:
    seeds: np.ndarray
    """Rows of the clip's detections."""
    fill: np.ndarray
    """Each seed's share of foreground."""
    paths: tuple[Paths, ...]
    """Whose `targets` count among `seeds`."""


def search_owned(clip: Clip, owned: range, weights: Weights, settings: TrackSettings) -> Searches:
    frames, times_us = clip.detections["frame"], clip.frames["time_us"]
    if settings.horizon_s is None:
        spaced = clip.frames["number"][frames] % settings.seed_spacing_frames == 0
        seeds = np.flatnonzero((frames >= owned.start) & (frames < owned.stop) & spaced)
        targets, which = _targets(clip, seeds, weights), np.arange(len(seeds))
        ends = ((-1, np.zeros_like(which)), (1, np.full_like(which, len(times_us) - 1)))
        paths = tuple(beam_search(targets, which, last, way, weights, settings) for way, last in ends)
        return Searches(seeds, _fill(targets), paths)
    # Chains that cross the block's edges are only seen whole with a margin.
    margin = times_us[[owned.start, owned.stop - 1]] + np.array([-1.5, 1.5]) * ESTABLISHED_US
    seeds = np.flatnonzero((times_us[frames] >= margin[0]) & (times_us[frames] <= margin[1]))
    mine = (frames[seeds] >= owned.start) & (frames[seeds] < owned.stop)
    search = _Search(_targets(clip, seeds, weights), seeds, weights, settings)
    everyone = np.arange(len(seeds))
    near = {way: search.run(everyone, way, settings.horizon_s, LANDING_IOU) for way in (-1, 1)}
    landed = {way: search.landings(near[way]) for way in near}
    mutual = {
        way: np.where((landed[way] >= 0) & (landed[-way][landed[way]] == everyone), landed[way], -1) for way in near
    }
    paths = []
    for way in (-1, 1):
        ends = (mutual[way] < 0) & (_chain_lengths(mutual[-way], times_us[frames[seeds]], way) >= ESTABLISHED_US)
        carried = search.run(np.flatnonzero(ends & mine), way, settings.carry_s, CARRIED_LANDING_IOU, mutual[-way] < 0)
        paths += [near[way].only((mine & ~ends)[near[way].targets]), carried]
    renumbered = np.cumsum(mine) - 1
    return Searches(seeds[mine], search.fill[mine], tuple(path.renumbered(renumbered) for path in paths))


class _Search:
    def __init__(self, targets: Targets, seeds: np.ndarray, weights: Weights, settings: TrackSettings) -> None:
        self._targets, self._weights, self._settings = targets, weights, settings
        self._landings = Landings(targets.clip)
        self._target_of = np.full(len(targets.clip.detections) + 1, -1)
        self._target_of[seeds] = np.arange(len(seeds))
        self._hidden = hidden_margins(targets.clip, targets.clip.detections[seeds])
        self.fill = _fill(targets)

    def run(
        self, which: np.ndarray, way: int, reach_s: float, least_iou: float, free: np.ndarray | None = None
    ) -> Paths:
        """Search until landing on a detection, losing the target, or after `reach_s`. Only `free` targets end one."""
        times_us = self._targets.clip.frames["time_us"]
        limits_us = times_us[self._targets.frames[which]] + way * reach_s * 1e6
        last_frames = np.searchsorted(times_us, limits_us).clip(0, len(times_us) - 1)

        def arrived(targets: np.ndarray, frames: np.ndarray, boxes: np.ndarray, fill: np.ndarray) -> np.ndarray:
            detections, overlaps = self._landings.nearest(frames, boxes + self._hidden[targets])
            met = self._target_of[detections]
            open_to_it = True if free is None else (met < 0) | free[met] | (overlaps > 0.75)
            return ((overlaps >= least_iou) & open_to_it) | (fill < FADED * self.fill[targets])

        return beam_search(self._targets, which, last_frames, way, self._weights, self._settings, arrived)

    def landings(self, paths: Paths) -> np.ndarray:
        """For each target, the target on which its path ended, or -1."""
        last = np.flatnonzero(np.diff(paths.targets, append=-1))
        detections, overlaps = self._landings.nearest(
            paths.frames[last], paths.boxes[last] + self._hidden[paths.targets[last]]
        )
        landed = np.full(len(self.fill), -1)
        landed[paths.targets[last]] = np.where(overlaps >= LANDING_IOU, self._target_of[detections], -1)
        return landed


def _targets(clip: Clip, seeds: np.ndarray, weights: Weights) -> Targets:
    rows = clip.detections[seeds]
    return Targets.at(clip, rows["frame"].astype(int), rows["box"], rows["label"] == PERSON, weights.cues)


def _fill(targets: Targets) -> np.ndarray:
    return Windows.at(targets.clip, targets.frames, targets.boxes).foreground.mean((1, 2)) / 255


def _chain_lengths(behind: np.ndarray, times_us: np.ndarray, way: int) -> np.ndarray:
    """How long each target's chain has lasted when it is reached going `way`. Targets are in time order."""
    origins = list(range(len(behind)))
    for target, before in list(enumerate(behind.tolist()))[::way]:
        if before >= 0:
            origins[target] = origins[before]
    return np.abs(times_us - times_us[np.array(origins, int)])
