import json
from dataclasses import replace

import cv2
import numpy as np
import pytest

from benchmarks.degrade import DEGRADATIONS, degrade
from mmtrack.boxes import feet
from mmtrack.synthetic import Actor, road
from mmtrack.synthetic.actors import Route
from mmtrack.synthetic.solids import Vehicle
from mmtrack.video import index_video, read_frames
from storage.formats.sequence import read_truth
from storage.scenes import write_sequence

YELLOW = 7


@pytest.fixture(scope="module")
def sequence(tmp_path_factory):
    """One yellow car, which drives up the picture."""
    car = Actor(Vehicle("car", YELLOW), Route(np.array([(2.0, 18), (2, 36)])), np.array([0, 2]), np.array([0, 18]))
    folder = write_sequence(replace(road(2, (256, 144)), actors=(car,)), tmp_path_factory.mktemp("car")).parent
    (folder / "ignore.txt").write_text("1,1,65,37\n")
    return folder


@pytest.mark.parametrize("name", DEGRADATIONS)
def test_labels_and_crossings_follow_the_picture(sequence, name, tmp_path):
    folder = degrade(sequence, name, tmp_path)
    truth, index = read_truth(folder), index_video(folder / "video.mp4")
    assert (truth.frames, truth.size, truth.fps) == (len(index.times_us), index.size, index.fps)
    assert index.duration_us == 2_000_000
    boxes = truth.labels.boxes
    for frame, box in zip(read_frames(folder / "video.mp4", index, truth.labels.frames), boxes, strict=True):
        blue, green, red = cv2.split(cv2.blur(frame.image(frame.size), (3, 3)).astype(float))
        yellowness = np.minimum(green, red) - blue
        places = np.argwhere(yellowness > 0.75 * yellowness.max())[:, ::-1] + 0.5
        assert ((places >= box[:2] - 1) & (places <= box[2:] + 1)).all(axis=1).mean() > 0.9

    counts = json.loads((folder / "counts.json").read_text())
    (crossing,), is_below = counts["crossings"], feet(boxes)[:, 1] > counts["line"][0][1]
    assert crossing["direction"] == ("down" if is_below[-1] else "up")
    assert abs(crossing["frame"] - 1 - np.argmax(is_below == is_below[-1])) <= (name == "shaken")
    corner = (0.75, 0, 1, 0.25) if name == "mirrored" else (0, 0, 0.25, 0.25)
    assert np.allclose(truth.regions / np.tile(index.size, 2), [corner])


def test_labels_shake_with_the_picture(sequence, tmp_path):
    def roadside(folder):
        frames = read_frames(folder / "video.mp4", index_video(folder / "video.mp4"), range(20))
        return [frame.image(frame.size)[:64, :64, 1].astype(float) for frame in frames]

    shaken = degrade(sequence, "shaken", tmp_path)
    window = cv2.createHanningWindow((64, 64), cv2.CV_64F)
    seen = np.array([cv2.phaseCorrelate(a, b, window)[0] for a, b in zip(roadside(sequence), roadside(shaken))])
    labelled = (read_truth(shaken).labels.boxes - read_truth(sequence).labels.boxes)[:, :2]
    assert np.abs(seen - labelled).mean() < 0.5 * np.abs(labelled).mean()
