"""Reduce: cluster trajectories, stitch segments, link across occlusions and prune. It streams, so memory stays flat."""

from collections.abc import Iterable, Iterator

import numpy as np

from mmtrack.linking.clustering import Clustering
from mmtrack.linking.doubles import without_doubles
from mmtrack.linking.finishing import confidence_of, finished, is_road_user
from mmtrack.linking.occlusion import relinked
from mmtrack.linking.reversals import cut_at_reversals
from mmtrack.linking.tracklets import Batch, Tracklet
from mmtrack.linking.waits import joined_through_waits
from mmtrack.records import Track, Trajectories
from mmtrack.settings import ReduceSettings, Settings

WINDOW_US = 300_000_000
"""How much footage gathers between two rounds of linking."""
_NEVER_US = 2**62


def reduce(parts: Iterable[tuple[Trajectories, int]], settings: Settings) -> Iterator[Track]:
    """`parts` are those of one unbroken stretch of footage, in order, each with its file's offset on the timeline."""
    for tracklet in _settled(parts, settings.reduce):
        track = finished(tracklet, settings.reduce)
        if settings.scene.objects == "people":
            yield Track("person", track.confidence, track.times_us, track.boxes)
        elif settings.scene.objects == "all" or track.label != "person":
            yield track


def _settled(parts: Iterable[tuple[Trajectories, int]], settings: ReduceSettings) -> Iterator[Tracklet]:
    clustering = Clustering(settings)
    pool: list[Tracklet] = []
    linked_us = None
    for part, offset_us in parts:
        pool += clustering.add(Batch.of(part, offset_us))
        if len(part.seeds):
            now_us = int(part.seeds["time_us"].min()) + offset_us
            linked_us = now_us if linked_us is None else linked_us
            if now_us - linked_us >= WINDOW_US:
                linked_us = now_us
                done, pool = _settle(pool, now_us, clustering.open_starts_us(), settings)
                yield from done
    yield from _settle([*pool, *clustering.finish()], _NEVER_US, [], settings)[0]


def _settle(
    pool: list[Tracklet], now_us: int, open_starts_us: list[int], settings: ReduceSettings
) -> tuple[list[Tracklet], list[Tracklet]]:
    """The tracks that nothing still to come can change, and the tracklets that have to wait."""
    reach_us = 1e6 * max(settings.longest_wait_s, settings.longest_occlusion_s)
    unfinished_us = np.array([*open_starts_us, now_us])

    def ripe(tracklet: Tracklet) -> bool:
        gaps_us = unfinished_us - tracklet.end_us
        return not ((gaps_us > -1e6) & (gaps_us <= reach_us)).any()

    if settings.link:
        pool = joined_through_waits(relinked(pool, settings.longest_occlusion_s), settings.longest_wait_s)
        pool = [leg for tracklet in pool for leg in cut_at_reversals(tracklet)]
    waiting = [tracklet for tracklet in pool if not ripe(tracklet)]
    real = [tracklet for tracklet in pool if is_road_user(tracklet, settings)]
    done = [tracklet for tracklet in (without_doubles(real) if settings.link else real) if ripe(tracklet)]
    done.sort(key=lambda tracklet: (tracklet.end_us, tracklet.start_us))
    if settings.rank_by_members:
        done.sort(key=lambda tracklet: -confidence_of(tracklet, settings))
    return done, waiting
