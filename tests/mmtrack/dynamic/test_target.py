from dataclasses import dataclass

import numpy as np
import pytest

from mmtrack.boxes import iou
from mmtrack.dynamic.association import associate
from mmtrack.dynamic.target import LEAST_WEIGHT, Target, cue_weights
from mmtrack.settings import TrackSettings

BOX = np.array([0.0, 0, 40, 40])
ACROSS = np.array([1.0, 0, 1, 0])


@dataclass
class Pushing:
    """A cue that proposes the remembered box, moved by a set amount. It judges boxes by their overlap."""

    push_px: float | None
    name = "pushing"
    frame_to_frame = True

    def search(self, image, expected):
        return self

    def observe(self, box):
        return box

    def propose(self, remembered):
        return None if self.push_px is None else remembered + self.push_px * ACROSS

    def similarity(self, a, b):
        return float(iou(a, b))


def predicted(*pushes_px, box=BOX):
    target = Target(None, box, [Pushing(push_px) for push_px in pushes_px], TrackSettings())
    target.predict(None, 0.1)
    return target


@pytest.mark.parametrize("cues", [1, 2, 3, 7, 40])
def test_weights_follow_equation_2_above_a_floor(cues):
    similarities, distances = np.random.default_rng(cues).random((2, cues))
    weights, paper = cue_weights(similarities, distances, np.ones(cues) / cues), similarities / np.exp(distances)
    assert weights.sum() == pytest.approx(1)
    floor = min(LEAST_WEIGHT, 0.5 / cues)
    assert np.allclose((weights - floor) / (weights - floor).sum(), paper / paper.sum())


def test_weights_are_held_where_no_cue_matches():
    assert cue_weights(np.zeros(2), np.ones(2), np.array([0.3, 0.7])).tolist() == [0.3, 0.7]


def test_prediction_is_the_weighted_mean_of_the_cues_that_propose():
    assert np.allclose(predicted(2, 10, None).box, BOX + 6 * ACROSS)


def test_lambda_weighs_the_prediction_against_the_detection():
    target = predicted(0)
    target.settle(BOX + 10 * ACROSS)
    assert np.allclose(target.box, BOX + 8.5 * ACROSS)


def test_weights_are_held_without_a_detection():
    target = predicted(0, 10)
    target.settle(None)
    assert target.weights.tolist() == [0.5, 0.5]


def test_the_nearest_of_three_cues_gains_most():
    target = predicted(12, 3, -4)
    target.settle(BOX + 3 * ACROSS)
    assert target.weights.argsort().tolist() == [0, 2, 1]


def test_a_cue_that_failed_comes_back():
    target = predicted(0, None)
    target.settle(BOX)
    assert target.weights[1] == LEAST_WEIGHT
    target.cues[0].push_px, target.cues[1].push_px = -8, 8
    target.predict(None, 0.1)
    target.settle(BOX + 8 * ACROSS)
    assert target.weights[1] > 0.7


def test_likelihood_weighs_each_cue_s_similarity():
    target = predicted(0, 0)
    target.weights, target.cues[1].similarity = np.array([0.8, 0.2]), lambda a, b: 0.1
    assert target.likelihood(BOX + 10 * ACROSS) == pytest.approx(0.8 * 0.6 + 0.2 * 0.1)


def test_assignment_is_the_best_in_all_rather_than_greedy():
    targets = [predicted(0), predicted(0, box=BOX + 9 * ACROSS)]
    assert associate(targets, BOX + np.outer([3, -6], ACROSS), 0.4) == {0: 1, 1: 0}


def test_pairs_that_will_be_refused_do_not_displace_a_good_one():
    targets = [predicted(0), predicted(0, box=BOX + 16 * ACROSS)]
    assert associate(targets, BOX + np.outer([7, -8], ACROSS), 0.68) == {0: 0}


def test_nothing_is_associated_without_targets_or_detections():
    assert associate([], BOX[None], 0.4) == associate([predicted(0)], np.empty((0, 4)), 0.4) == {}
