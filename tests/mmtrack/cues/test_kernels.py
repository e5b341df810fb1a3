"""Each cue's kernel against a naive version."""

import numpy as np
import pytest
from sklearn.cluster import MeanShift

from mmtrack.boxes import centres, sides
from mmtrack.cues import CUES
from mmtrack.cues.colour import BINS, LEVELS, SECTIONS, mean_shift, section_histograms
from mmtrack.cues.interface import PATCH, Windows
from mmtrack.cues.motion import BIN_EDGES
from mmtrack.cues.templates import template_distances
from mmtrack.pipeline import clip_of
from mmtrack.search.targets import Targets
from mmtrack.synthetic import walkers

RADIUS = 3


@pytest.fixture(scope="module")
def clip():
    return clip_of(list(walkers(4)), 10)


@pytest.fixture(scope="module")
def step(clip):
    """Windows around some detections a frame later, and those detections."""
    found = clip.detections[:6]
    frames, boxes = found["frame"].astype(int), found["box"].astype(float)
    return Windows.at(clip, frames + 1, boxes + 0.7, RADIUS), Windows.at(clip, frames, boxes)


def candidates(pixels):
    grid = range(pixels.shape[0] - PATCH + 1)
    return np.array([[pixels[y : y + PATCH, x : x + PATCH] for x in grid] for y in grid])


def chi_square(a, b):
    return 0.5 * ((a - b) ** 2 / np.maximum(a + b, 1e-9)).sum(-1)


def naive_histograms(patch):
    parts = (patch[top:bottom, left:right, :3] for left, top, right, bottom in SECTIONS.values())
    bins = ((part.astype(int) * LEVELS // 256 + LEVELS * np.arange(3)).ravel() for part in parts)
    return np.array([np.bincount(values, minlength=BINS) / len(values) for values in bins])


def test_section_histograms_count_each_sections_pixels(step):
    patches = step[1].pixels
    assert np.allclose(section_histograms(patches), [naive_histograms(patch) for patch in patches], atol=1e-6)


def test_integral_histograms_give_each_candidates_chi_square(step):
    windows, previous = step
    models = section_histograms(previous.pixels)
    maps = CUES["colour"].maps(windows, models, previous)
    for window, model, found in zip(windows.pixels, models, maps):
        naive = [[chi_square(naive_histograms(patch), model) for patch in row] for row in candidates(window)]
        assert np.allclose(found, np.transpose(naive, (2, 0, 1)), atol=1e-4)


@pytest.mark.parametrize("layer", ["pixels", "foreground"])
def test_template_distances_are_mean_absolute_differences(step, layer):
    windows, patches = (getattr(side, layer) for side in step)
    for window, patch, found in zip(windows, patches, template_distances(windows, patches)):
        differences = np.abs(candidates(window).astype(int) - patch)
        naive = differences[..., :3].mean((2, 3, 4)) if layer == "pixels" else differences.mean((2, 3))
        assert np.allclose(found, naive / 255, atol=1e-5)


def test_motion_marks_the_bin_of_each_candidates_speed(step):
    windows, previous = step
    maps = CUES["motion"].maps(windows, np.empty((6, 0)), previous)
    offsets = np.moveaxis(np.mgrid[-RADIUS : RADIUS + 1, -RADIUS : RADIUS + 1][::-1], 0, -1) / PATCH
    for box, before, found in zip(windows.boxes, previous.boxes, maps):
        moves = centres(box) + offsets * sides(box) - centres(before)
        speeds = np.linalg.norm(moves, axis=-1) / sides(before)[1] / 0.1
        assert (found.sum(0) == 1).all()
        assert np.array_equal(found.argmax(0), np.digitize(speeds, BIN_EDGES) - 1)


@pytest.mark.parametrize("seed", range(3))
def test_mean_shift_finds_scikit_learns_modes(seed):
    rng = np.random.default_rng(seed)
    points = (rng.normal(0, 3, (4, 1, 5)) + rng.normal(0, 0.2, (4, 30, 5))).reshape(-1, 5)
    theirs = MeanShift(bandwidth=1.2).fit(points)
    assert np.allclose(mean_shift(points, points, 1.2), theirs.cluster_centers_[theirs.labels_], atol=0.01)


def test_every_cue_gives_its_declared_features_between_0_and_1(clip, step):
    windows, previous = step
    targets = Targets.at(clip, previous.frames, previous.boxes, np.ones(6, bool), tuple(CUES))
    for name, maps in targets.cue_maps(np.arange(6), windows, previous).items():
        assert maps.shape == (6, len(CUES[name].features), windows.grid, windows.grid)
        assert 0 <= maps.min() <= maps.max() <= 1 + 1e-6
