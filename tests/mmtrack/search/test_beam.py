import numpy as np
import pytest

from mmtrack.boxes import centres, inside, iou
from mmtrack.learning.document import shipped_weights
from mmtrack.pipeline import clip_of
from mmtrack.search.beam import beam_search
from mmtrack.search.follow import follow
from mmtrack.search.maps import frame_maps
from mmtrack.search.targets import Targets
from mmtrack.settings import TrackSettings
from mmtrack.synthetic import walkers

WALKER = 3


@pytest.fixture(scope="module")
def scene():
    return walkers(4)


@pytest.fixture(scope="module")
def clip(scene):
    return clip_of(list(scene), scene.fps)


@pytest.mark.parametrize(("first", "last"), [(0, 39), (39, 0)], ids=["forward", "backward"])
def test_a_walker_is_followed_from_one_box(scene, clip, first, last):
    truth = scene.tracks()[WALKER].boxes
    frames, boxes = follow(clip, first, truth[first], last, shipped_weights(), TrackSettings())
    assert frames[-1] == last
    assert iou(boxes, truth[frames]).min() > 0.5


def test_searches_in_one_batch_go_as_each_does_alone(clip):
    found, weights = clip.detections[:: len(clip.detections) // 6], shipped_weights()
    targets = Targets.at(clip, found["frame"].astype(int), found["box"], np.ones(len(found), bool), weights.cues)
    which, last = np.arange(len(found)), np.random.default_rng(0).integers(0, 40, len(found))
    together = beam_search(targets, which, last, weights, TrackSettings())
    for search in which:
        alone = beam_search(targets, which[[search]], last[[search]], weights, TrackSettings())
        assert np.array_equal(alone.boxes, together.boxes[together.searches == search])
        assert alone.scores[0] == together.scores[search]


def test_a_search_ends_where_its_target_leaves_the_region(scene, clip):
    truth, settings = scene.tracks()[WALKER].boxes, TrackSettings(border_margin=0.2)
    frames, boxes = follow(clip, 0, truth[0], 39, shipped_weights(), settings)
    width, height = scene.size
    assert frames[-1] < 39
    assert inside(boxes[-1], np.array([0.2 * width, 0.2 * width, 0.8 * width, height - 0.2 * width])) < 0.99


def test_a_targets_combined_map_peaks_on_it(scene, clip):
    box = clip.from_source(np.array([20]), scene.tracks()[WALKER].boxes[[20]])[0]
    combined = frame_maps(clip, 20, box, shipped_weights())["combined"]
    assert combined.shape == clip.size[::-1]
    assert np.abs(np.unravel_index(combined.argmax(), combined.shape)[::-1] - centres(box)).max() < 4
