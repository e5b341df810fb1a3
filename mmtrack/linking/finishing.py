"""From linked tracklets to tracks: drop what is no road user, then smooth the boxes."""

import numpy as np

from mmtrack.boxes import areas, around, centres, clipped, sides
from mmtrack.linking.smoothing import local_lines
from mmtrack.linking.tracklets import Tracklet
from mmtrack.records import CLASSES, PERSON, VEHICLE, Origin, Track
from mmtrack.settings import ReduceSettings

LONGEST_STEP_US = 1_000_000
LENGTHS = (0.08, 0.3)
"""The least and the most that a road user's own length counts for, as shares of the image's longer side."""
SWIFT, SWIFT_WALKER = 0.2, 0.5
"""Smoothing spans at most this share of the time that a road user takes to move its own size."""


def label_of(tracklet: Tracklet) -> int:
    """One class for the whole track. What a detector recognised counts for more than a shape, which it overrules."""
    seeds = tracklet.seeds
    votes = np.bincount(seeds["label"], seeds["score"] * np.where(seeds["origin"] == Origin.SHAPE, 1, 2), len(CLASSES))
    if votes[PERSON] > votes.sum() / 2:
        return PERSON
    named = votes[VEHICLE + 1 :]
    return VEHICLE + 1 + int(named.argmax()) if named.any() else VEHICLE


def confidence_of(tracklet: Tracklet, settings: ReduceSettings) -> float:
    seeds = tracklet.seeds
    return len(seeds) / len(tracklet.points) if settings.rank_by_members else float(seeds["score"].mean())


def is_road_user(tracklet: Tracklet, settings: ReduceSettings) -> bool:
    """Detected often enough, and gone somewhere: parked cars, swaying trees and flicker stay where they are."""
    seeds = tracklet.seeds
    if len(seeds) < settings.fewest_detections:
        return False
    if label_of(tracklet) == PERSON and np.mean(seeds["origin"] != Origin.SHAPE) > 0.5:
        return bool(seeds["score"].mean() >= settings.least_confidence)
    return _travel(tracklet) >= settings.least_travel


def _travel(tracklet: Tracklet) -> float:
    """In its own lengths, and only where the search followed it: flicker can be linked, but nothing moves between."""
    seeds = tracklet.seeds
    boxes = seeds["box"] - np.tile(seeds["shift"], 2)
    period_us = np.diff(tracklet.points["time_us"]).min(initial=10 * LONGEST_STEP_US)
    followed = tracklet.followed[:-1] & (np.diff(seeds["time_us"]) < max(LONGEST_STEP_US, 2.5 * period_us))
    path = np.cumsum(np.concatenate([boxes[:1], np.diff(boxes, axis=0) * followed[:, None]]), axis=0)
    # A shape that only grows has one side in place. So has one that comes in at the border, but that one does move.
    at_border = tracklet.at_border.mean(0) > 0.5
    travel = np.where(at_border, np.ptp(centres(path), axis=0), np.ptp(path, axis=0).reshape(2, 2).min(0))
    lengths = np.clip(np.median(sides(boxes), axis=0), *np.multiply(LENGTHS, max(tracklet.source_size)))
    spans = [np.ptp(centres(seen), axis=0) for seen in (boxes, seeds["box"])]
    return float(np.hypot(*(np.min([travel, *spans], axis=0) / lengths)))


def finished(tracklet: Tracklet, settings: ReduceSettings) -> Track:
    points, label = tracklet.points, label_of(tracklet)
    boxes = np.ascontiguousarray(points["box"]) if label == PERSON else clipped(points["box"], tracklet.source_size)
    if settings.smoothing_s:
        times_s, weights = points["time_us"] / 1e6, np.sqrt(points["weight"])
        widths_s = np.full(len(points), settings.smoothing_s)
        _, velocities = local_lines(times_s, centres(boxes), weights, times_s, widths_s)
        # What moves its own size in a moment also grows, shrinks and leaves in a moment.
        crossing_s = np.sqrt(areas(boxes)) / np.maximum(np.hypot(*velocities.T), 1e-6)
        widths_s = np.clip((SWIFT_WALKER if label == PERSON else SWIFT) * crossing_s, 0.02, settings.smoothing_s)
        middle, _ = local_lines(times_s, centres(boxes), weights, times_s, widths_s)
        extent, _ = local_lines(times_s, sides(boxes), weights, times_s, widths_s * (2 if label == PERSON else 1))
        boxes = around(middle, np.maximum(extent, 1))
    return Track(CLASSES[label], confidence_of(tracklet, settings), points["time_us"].copy(), boxes)
