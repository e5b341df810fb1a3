"""Extract: the one pass over a block's frames, which keeps all that tracking will need of them."""

from collections.abc import Iterable

import numpy as np

from mmtrack.cues.colour import section_histograms
from mmtrack.cues.interface import PATCH
from mmtrack.detectors.interface import Detector
from mmtrack.detectors.keyframes import KeyframeDetector
from mmtrack.frames import Frame
from mmtrack.records import DETECTION, FRAME, Block, Scene, View
from mmtrack.scene.footage import sample_tiles
from mmtrack.scene.foreground import Foreground
from mmtrack.scene.tiles import TileStore
from mmtrack.settings import Settings

BRIEFEST_OUTAGE_US = 1_500_000


def extract(frames: Iterable[Frame], scene: Scene, settings: Settings, detector: Detector | None = None) -> Block:
    """`frames` are the block's working frames, in order."""
    height, width = scene.background.shape[:2]
    foreground = Foreground(scene.background)
    finder = KeyframeDetector(scene, foreground, settings, detector)
    store = TileStore(scene.background, settings.extract.blank_background)
    rows, found, maps = [], [np.empty(0, DETECTION)], []
    for position, frame in enumerate(frames):
        sight = foreground.see(frame.image((width, height)), frame.time_us)
        findings = finder.look(frame, sight)
        hog_row = -1
        if findings:
            findings.detections["frame"] = position
            found.append(findings.detections)
            if findings.hog is not None:
                hog_row = len(maps)
                maps.append(findings.hog)
        store.add(sight, finder.attended)
        rows.append((frame.number, frame.time_us, sight.shift, findings is not None, hog_row, sight.view))
    table, detections = np.array(rows, FRAME), np.concatenate(found)
    _overlook_brief_outages(table)
    tile_index, tiles = store.arrays()
    patches, _ = sample_tiles(tiles, tile_index, detections["frame"], detections["box"], PATCH)
    return Block(
        source_size=scene.source_size,
        person_size=scene.person_size,
        shape_size=scene.shape_size,
        frames=table,
        tile_index=tile_index,
        tiles=tiles,
        hog=np.array(maps, np.uint8).reshape(-1, height // 2, width // 2),
        detections=detections,
        colours=section_histograms(patches),
    )


def _overlook_brief_outages(frames: np.ndarray) -> None:
    """A lorry that fills the view for a moment is traffic, not a covered lens."""
    edges = np.flatnonzero(np.diff(frames["view"] != View.OK, prepend=False, append=False))
    for first, stop in edges.reshape(-1, 2):
        bounded = first > 0 and stop < len(frames)
        if bounded and frames["time_us"][stop] - frames["time_us"][first] < BRIEFEST_OUTAGE_US:
            frames["view"][first:stop] = View.OK
