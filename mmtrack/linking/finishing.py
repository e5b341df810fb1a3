"""From linked tracklets to tracks: drop what is no road user, or is one twice, then smooth the boxes."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mmtrack.boxes import areas, around, centres, clipped, inside, iou, sides
from mmtrack.linking.smoothing import local_lines
from mmtrack.linking.tracklets import Tracklet, boxes_at
from mmtrack.records import CLASSES, PERSON, VEHICLE, Origin, Track
from mmtrack.settings import ReduceSettings

LEAST_MATCH = 0.5
LEAST_IN_VIEW = 0.4


def label_of(tracklet: Tracklet) -> int:
    """One class for the whole track. What a detector recognised counts for more than a shape, which it overrules."""
    seeds = tracklet.seeds
    votes = np.bincount(seeds["label"], seeds["score"] * np.where(seeds["origin"] == Origin.SHAPE, 1, 2), len(CLASSES))
    if votes[PERSON] > votes.sum() / 2:
        return PERSON
    named = votes[VEHICLE + 1 :]
    return VEHICLE + 1 + int(named.argmax()) if named.any() else VEHICLE


def is_road_user(tracklet: Tracklet, settings: ReduceSettings) -> bool:
    """Detected often enough, and gone somewhere: parked cars, swaying trees and flicker stay where they are."""
    seeds = tracklet.seeds
    if len(seeds) < settings.fewest_detections:
        return False
    if label_of(tracklet) == PERSON and np.mean(seeds["origin"] != Origin.SHAPE) > 0.5:
        return bool(seeds["score"].mean() >= settings.least_confidence)
    boxes = tracklet.detected["box"]
    travel = np.minimum(np.ptp(boxes[:, :2], axis=0), np.ptp(boxes[:, 2:], axis=0))
    # What comes in or goes out at the border has one side held there.
    at_border = ((boxes[:, :2] < 2) | (boxes[:, 2:] > np.subtract(tracklet.source_size, 2))).mean(0) > 0.5
    travel = np.where(at_border, np.ptp(centres(boxes), axis=0), travel)
    return bool(np.hypot(*(travel / np.maximum(np.median(sides(boxes), axis=0), 1))) >= settings.least_travel)


def without_doubles(tracklets: Sequence[Tracklet]) -> list[Tracklet]:
    """Drop parts of a road user and groups of them, and cut searches short where they lost their own or met another."""
    spans = np.array([tracklet.points["time_us"][[0, -1]] for tracklet in tracklets]).reshape(-1, 2)
    strength = np.array([tracklet.seeds["score"].sum() for tracklet in tracklets])
    kept = {i: _until_lost(tracklet, tracklet.points["match"] < LEAST_MATCH) for i, tracklet in enumerate(tracklets)}

    def others(i: int) -> list[int]:
        return [
            j
            for j in np.flatnonzero((spans[:, 0] <= spans[i, 1]) & (spans[:, 1] >= spans[i, 0]))
            if j != i and j in kept
        ]

    for i in np.argsort(strength, kind="stable").tolist():
        own = kept[i].detected
        boxes = [(j, boxes_at(kept[j].points, own["time_us"])) for j in others(i)]
        within = np.zeros(len(own), bool)
        holds = np.zeros(len(own), int)
        shape = np.mean(kept[i].seeds["origin"] == Origin.SHAPE) > 0.5
        for j, theirs in boxes:
            if strength[j] > strength[i] or (strength[j] == strength[i] and j > i):
                within |= inside(own["box"], theirs) > 0.7 if shape else iou(own["box"], theirs) > 0.6
            holds += (inside(theirs, own["box"]) > 0.7) & (areas(theirs) > 0.15 * areas(own["box"]))
        if within.mean() > 0.7 or (shape and np.mean(within | (holds >= 2)) > 0.6 and _between_others(i, kept, boxes)):
            del kept[i]
    for i in list(kept):
        points = kept[i].points
        met = np.zeros(len(points), bool)
        for j in others(i):
            met |= iou(points["box"], boxes_at(kept[j].detected, points["time_us"])) > 0.6
        kept[i] = _until_lost(kept[i], met)
    return list(kept.values())


def _between_others(i: int, kept: dict[int, Tracklet], boxes: list[tuple[int, np.ndarray]]) -> bool:
    """Whether the things in a group's box were seen apart before it or after it, as parts of one thing are not."""
    own = kept[i]
    apart = [
        j
        for j, theirs in boxes
        if (inside(theirs, own.detected["box"]) > 0.7).mean() > 0.3
        and (kept[j].start_us < own.start_us or kept[j].end_us > own.end_us)
    ]
    return len(apart) >= 2


def _until_lost(tracklet: Tracklet, lost: np.ndarray) -> Tracklet:
    """Cut the searches beyond the first and last seed where they are first `lost` or mostly out of view."""
    times_us, boxes = tracklet.points["time_us"], tracklet.points["box"]
    seen = areas(clipped(boxes, tracklet.source_size))
    usual = np.where(times_us < tracklet.start_us, *areas(tracklet.seeds["box"][[0, -1]]))
    lost = lost | (seen < LEAST_IN_VIEW * usual)
    first = np.flatnonzero(lost & (times_us < tracklet.start_us)).max(initial=-1) + 1
    stop = np.flatnonzero(lost & (times_us > tracklet.end_us)).min(initial=len(lost))
    return replace(tracklet, points=tracklet.points[first:stop])


def finished(tracklet: Tracklet, settings: ReduceSettings) -> Track:
    points, label = tracklet.points, label_of(tracklet)
    boxes = np.ascontiguousarray(points["box"]) if label == PERSON else clipped(points["box"], tracklet.source_size)
    if settings.smoothing_s:
        times_s, weights = points["time_us"] / 1e6, np.sqrt(points["weight"])
        widths_s = np.full(len(points), settings.smoothing_s)
        _, velocities = local_lines(times_s, centres(boxes), weights, times_s, widths_s)
        # What moves its own size in a moment also grows, shrinks and leaves in a moment.
        crossing_s = np.sqrt(areas(boxes)) / np.maximum(np.hypot(*velocities.T), 1e-6)
        widths_s = np.clip(0.4 * crossing_s, 0.02, settings.smoothing_s)
        middle, _ = local_lines(times_s, centres(boxes), weights, times_s, widths_s)
        extent, _ = local_lines(times_s, sides(boxes), weights, times_s, widths_s * (2 if label == PERSON else 1))
        boxes = around(middle, np.maximum(extent, 1))
    return Track(CLASSES[label], float(tracklet.seeds["score"].mean()), points["time_us"].copy(), boxes)
