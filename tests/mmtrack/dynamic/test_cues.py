import cv2
import numpy as np
import pytest

from mmtrack.boxes import around, centres, sides
from mmtrack.dynamic.colour import MOST_SHIFTS, SETTLED_PX, Colour, mean_shift, root_histogram
from mmtrack.dynamic.features import LARGEST_GROWTH, Features, Points, scale_change

BOX = np.array([40.0, 30, 80, 90])


def naive_pixels(image, box, background_weight):
    y, x = np.indices(image.shape[:2]) + 0.5
    (cx, cy), (width, height) = centres(box), sides(box)
    profile = 1 - ((x - cx) / (width / 2)) ** 2 - ((y - cy) / (height / 2)) ** 2
    inside = profile > 0
    bins = np.ravel_multi_index(tuple(image[inside, :3].T // 16), (16, 16, 16))
    return bins, np.column_stack([x[inside], y[inside]]), background_weight + image[inside, 3] / 255, profile[inside]


def naive_histogram(image, box, background_weight):
    bins, _, weights, profile = naive_pixels(image, box, background_weight)
    return np.bincount(bins, weights * profile, 16**3) / (weights * profile).sum()


def naive_mean_shift(image, box, wanted, background_weight):
    for _ in range(MOST_SHIFTS):
        bins, places, weights, _ = naive_pixels(image, box, background_weight)
        pull = weights * np.sqrt(wanted[bins] / naive_histogram(image, box, background_weight)[bins])
        step = pull @ places / pull.sum() - places.mean(0)
        box = box + np.tile(step, 2)
        if np.hypot(*step) < SETTLED_PX:
            break
    return box


def picture(box, seed=0):
    """A blotchy target, as foreground, on plain ground."""
    blotches = cv2.GaussianBlur(np.random.default_rng(seed).normal(size=(120, 80, 3)), None, 4)
    image = np.full((130, 140, 4), (60, 60, 60, 0), np.uint8)
    left, top, right, bottom = np.rint(box).astype(int)
    pattern = cv2.resize(150 + 45 * blotches / blotches.std(), (right - left, bottom - top))
    image[top:bottom, left:right, :3], image[top:bottom, left:right, 3] = pattern.clip(0, 255), 255
    return image


@pytest.mark.parametrize("seed", range(8))
def test_histogram_equals_its_naive_twin_even_over_the_edge(seed):
    rng = np.random.default_rng(seed)
    image = rng.integers(0, 256, (40, 50, 4), np.uint8)
    box = around(rng.uniform(0, (50, 40)), rng.uniform(6, 40, 2))
    assert np.allclose(root_histogram(image, box, 0.1) ** 2, naive_histogram(image, box, 0.1), atol=1e-6)


@pytest.mark.parametrize("seed", range(4))
def test_mean_shift_equals_its_naive_twin(seed):
    image = picture(BOX, seed)
    start = BOX + np.tile(np.random.default_rng(seed).uniform(-12, 12, 2), 2)
    expected = naive_mean_shift(image, start, naive_histogram(image, BOX, 0.1), 0.1)
    assert np.allclose(mean_shift(image, start, root_histogram(image, BOX, 0.1), 0.1), expected, atol=0.1)


def test_colour_similarity_is_the_bhattacharyya_coefficient():
    a, b = picture(BOX, 0), picture(BOX, 1)
    expected = np.sqrt(naive_histogram(a, BOX, 0.1) * naive_histogram(b, BOX, 0.1)).sum()
    assert Colour().similarity(root_histogram(a, BOX, 0.1), root_histogram(b, BOX, 0.1)) == pytest.approx(
        expected, 1e-4
    )


@pytest.mark.parametrize("cue", [Colour(), Features(3)], ids=lambda cue: cue.name)
class TestEachCue:
    def proposal(self, cue, image, expected=BOX):
        return cue.search(image, expected).propose(cue.search(picture(BOX), BOX).observe(BOX))

    def test_finds_a_target_that_moved(self, cue):
        moved = BOX + np.array([6, -4, 6, -4])
        assert np.allclose(centres(self.proposal(cue, picture(moved))), centres(moved), atol=1.5)

    def test_proposes_nothing_where_the_target_has_gone(self, cue):
        assert self.proposal(cue, np.full((130, 140, 4), (60, 60, 60, 0), np.uint8)) is None

    def test_proposes_nothing_outside_the_image(self, cue):
        assert self.proposal(cue, picture(BOX), BOX + 500) is None


@pytest.mark.parametrize("zoom", [0.9, 1.1])
def test_features_follow_a_change_of_scale(zoom):
    cue, now = Features(0), picture(around(centres(BOX), sides(BOX) * zoom))
    proposal = cue.search(now, BOX).propose(cue.search(picture(BOX), BOX).observe(BOX))
    assert (sides(proposal)[1] / sides(BOX)[1] - 1) / (zoom - 1) > 0.3


def test_scale_change_is_damped_by_theta_and_clamped():
    before = np.array([2.0, 4.0])
    assert scale_change(before, before * 1.08, 3) == pytest.approx(1.02)
    assert scale_change(before, before * 3, 0) == LARGEST_GROWTH
    assert scale_change(before, before / 3, 0) == 1 / LARGEST_GROWTH


def points(descriptors, places):
    count = len(descriptors)
    return Points(BOX, np.array(places, float), np.ones(count), np.ones(count), np.eye(128, dtype="f4")[descriptors])


def test_feature_similarity_is_the_share_of_points_that_match():
    a, b = points([0, 1, 2], [(50, 50)] * 3), points([1, 2, 3, 4, 5], [(50, 50)] * 5)
    assert Features(3).similarity(a, b) == 2 * 2 / (3 + 5)
