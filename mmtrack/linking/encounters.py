"""Where road users meet, searches may trade targets. Cut there, so that linking decides with both sides in view."""

from collections.abc import Iterator, Sequence

import numpy as np

from mmtrack.boxes import areas, iou, shared_areas
from mmtrack.linking.tracklets import Tracklet, boxes_at

TOUCHING = 0.3
"""The share of the smaller box that two must have in common."""
BRIEF_US = 2_000_000
LOOSE_GAP_US = 700_000
TAIL_US = 700_000
FEWEST_WITNESSES = 3
LEAST_FIT = 0.35


def concurrent(tracklets: Sequence[Tracklet]) -> Iterator[tuple[int, list[int]]]:
    """Each tracklet's number, and those of the others that come near it while it lasts."""
    spans = np.array([tracklet.points["time_us"][[0, -1]] for tracklet in tracklets]).reshape(-1, 2)
    reach = np.array([[*t.points["box"][:, :2].min(0), *t.points["box"][:, 2:].max(0)] for t in tracklets])
    for i in range(len(tracklets)):
        during = np.flatnonzero((spans[:, 0] <= spans[i, 1]) & (spans[:, 1] >= spans[i, 0]))
        yield i, during[(shared_areas(reach[i], reach[during]) > 0) & (during != i)].tolist()


def cut_at_encounters(tracklets: Sequence[Tracklet]) -> tuple[list[Tracklet], list[Tracklet]]:
    """The stretches that can carry an identity, and the brief ones in a crowd or of few detections, which can't."""
    sure, unsure = [], []
    witnesses = [
        tracklet.around_seeds(TAIL_US) if len(tracklet.seeds) >= FEWEST_WITNESSES else None for tracklet in tracklets
    ]
    for i, others in concurrent(tracklets):
        tracklet = tracklets[i]
        if tracklet.settled:
            sure.append(tracklet)
            continue
        times_us, boxes = tracklet.seeds["time_us"], tracklet.seeds["box"]
        crowded = np.zeros(len(boxes), bool)
        for points in (witnesses[j] for j in others):
            if points is not None:
                theirs = boxes_at(points, times_us)
                crowded |= shared_areas(boxes, theirs) > TOUCHING * np.maximum(
                    np.minimum(areas(boxes), areas(theirs)), 1
                )
        cuts = np.flatnonzero((crowded[1:] != crowded[:-1]) | (np.diff(times_us) > LOOSE_GAP_US)) + 1
        for first, stop in zip([0, *cuts], [*cuts, len(boxes)]):
            piece = tracklet.piece(first, stop, crowded[first])
            brief = piece.end_us - piece.start_us < BRIEF_US
            (unsure if stop - first < 2 or (crowded[first] and brief) else sure).append(piece)
    return sure, unsure


def filled_in(tracks: Sequence[Tracklet], pieces: Sequence[Tracklet]) -> tuple[list[Tracklet], list[Tracklet]]:
    """Give each piece to the track whose gap it fits best. Returns the tracks, and the pieces that fit no gap."""
    filled, left = list(tracks), []
    spans = np.array([(track.start_us, track.end_us) for track in tracks]).reshape(-1, 2)
    for piece in sorted(pieces, key=lambda piece: -len(piece.seeds)):
        own = piece.detected
        fits = {
            i: iou(own["box"], boxes_at(filled[i].points, own["time_us"])).mean()
            for i in np.flatnonzero((spans[:, 0] < piece.start_us) & (spans[:, 1] > piece.end_us)).tolist()
            if np.ptp(np.searchsorted(filled[i].seeds["time_us"], [piece.start_us, piece.end_us + 1])) == 0
        }
        best = max(fits, key=fits.__getitem__, default=None)
        if best is not None and fits[best] > LEAST_FIT:
            filled[best] = filled[best].joined(piece)
        else:
            left.append(piece)
    return filled, left
