"""Where a road runs out of sight, a vehicle that leaves and one that comes look like one that turns round."""

import numpy as np

from mmtrack.boxes import areas, centres
from mmtrack.linking.finishing import label_of
from mmtrack.linking.tracklets import Tracklet
from mmtrack.records import PERSON

LEAST_LEG = 1.5
"""In sizes, of both the way there and the way back."""
SAME_WAY = 0.8
"""The cosine of the angle between them."""
FAR = 0.5
"""A vehicle is far away when it is this small beside its largest on both legs."""


def cut_at_reversals(tracklet: Tracklet) -> list[Tracklet]:
    """Had they stayed one track, their crossings would cancel. A true U-turn loses no crossing by the cut."""
    if len(tracklet.seeds) < 3:
        return [tracklet]
    boxes = tracklet.seeds["box"].astype(float)
    middles, sizes = centres(boxes), np.sqrt(areas(boxes)) + 1
    there, back = middles - middles[0], middles - middles[-1]
    turn = int((there * back).sum(1).argmax())
    legs = np.hypot(*there[turn]), np.hypot(*back[turn])
    if min(legs) < LEAST_LEG * sizes[turn] or there[turn] @ back[turn] < SAME_WAY * legs[0] * legs[1]:
        return [tracklet]
    far = sizes[turn] < FAR * min(sizes[:turn].max(), sizes[turn:].max())
    if label_of(tracklet) == PERSON or not (tracklet.at_border[turn].any() or far):
        return [tracklet]
    return [*cut_at_reversals(tracklet.piece(0, turn)), *cut_at_reversals(tracklet.piece(turn, len(boxes)))]
