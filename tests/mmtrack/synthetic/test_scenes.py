from dataclasses import replace
from datetime import datetime
from itertools import combinations
from zoneinfo import ZoneInfo

import cv2
import numpy as np
import pytest

from mmtrack.boxes import around, centres, feet, inside, iou, sides
from mmtrack.geometry.paths import contains
from mmtrack.synthetic import crowd, empty_road, junction, road, walkers
from mmtrack.video import index_video
from mmtrack.video.recordings import Recording, Timing
from mmtrack.video.sources import find_sources
from mmtrack.video.timeline import lay_timeline
from storage.formats.sequence import read_truth
from storage.formats.site import read_site
from storage.scenes import write_recordings, write_sequence

SMALL = (320, 180)


def changed(a, b, least=12):
    return cv2.absdiff(a, b).max(axis=2) > least


def test_a_frame_depends_only_on_the_seed_and_its_number():
    def made(seed):
        return road(3, SMALL, seed=seed).under(shadows=True, shake=0.01, wind=True, light="dusk", exposure=0.2)

    assert np.array_equal(made(0)[25], list(made(0))[25])
    assert not np.array_equal(made(0).labels().boxes[:5], made(1).labels().boxes[:5])


@pytest.mark.parametrize("make", [walkers, road, junction])
@pytest.mark.parametrize("conditions", [{}, {"shake": 0.02, "drift": 0.05}, {"camera": "panning"}])
def test_true_boxes_fit_what_is_drawn(make, conditions):
    scene = make(12, (480, 270)).under(noise=0, **conditions)
    tracks = scene.tracks()
    for identity in sorted(tracks, key=lambda identity: -len(tracks[identity].boxes))[:3]:
        track = tracks[identity]
        row = int(sides(track.boxes).prod(axis=1).argmax())
        number = round(track.times_us[row] / 1e6 * scene.fps)
        alone, bare = (replace(scene, actors=actors)[number] for actors in ((scene.actors[identity - 1],), ()))
        left, top, width, height = cv2.boundingRect(changed(alone, bare).astype(np.uint8))
        assert iou(np.array([left, top, left + width, top + height]), track.boxes[row]) > 0.75


@pytest.mark.parametrize(
    "scene", [walkers(60), road(60), road(40, touching=True), road(60, (320, 240), wait_s=30), junction(90)]
)
def test_nobody_appears_or_vanishes_within_the_picture(scene):
    for track in scene.tracks().values():
        for end in (0, -1):
            if 0 < round(track.times_us[end] / 1e6 * scene.fps) < len(scene) - 1:
                assert (track.boxes[end] == (0, 0, *scene.size)).any()


def test_the_stock_people_detector_finds_the_walkers():
    scene, hog = walkers(), cv2.HOGDescriptor()
    hog.setSVMDetector(cv2.HOGDescriptor_getDefaultPeopleDetector())
    labels, found = scene.labels(), []
    for number in range(0, len(scene), 50):
        windows = (
            np.reshape(hog.detectMultiScale(cv2.resize(scene[number], None, fx=2, fy=2), scale=1.1)[0], (-1, 4)) / 2
        )
        windows[:, 2:] += windows[:, :2]
        people = around(centres(windows), sides(windows) * (0.55, 0.78))
        found.extend(iou(labels.boxes[labels.frames == number, None], people).max(axis=1, initial=0) > 0.4)
    assert len(found) >= 8
    assert np.mean(found) >= 0.75


def test_vehicles_that_touch_are_never_hidden_and_are_each_seen_alone():
    labels = road(19, touching=True).labels()
    hidden = np.zeros(len(labels))
    for rows in labels.rows_by_frame().values():
        hidden[rows] = (inside(labels.boxes[rows, None], labels.boxes[rows]) - np.eye(len(rows))).max(axis=1)
    near_line = np.abs(labels.boxes[:, 3] - 190) < 60
    tracks = labels.rows_by_track()
    assert len(tracks) == 6
    for rows in tracks.values():
        assert 0.1 < hidden[rows[near_line[rows]]].max() < 0.8
        assert (hidden[rows] < 0.01).sum() >= 10


def test_walkers_pass_in_front_of_each_other():
    labels = walkers().labels()
    overlaps = (iou(labels.boxes[rows, None], labels.boxes[rows]) for rows in labels.rows_by_frame().values())
    assert sum(np.triu(overlap, 1).max() > 0.15 for overlap in overlaps) >= 5


def test_a_crowd_is_all_in_view_in_every_frame():
    assert (np.bincount(crowd(20, (640, 480), 2, count=100).labels().frames) == 100).all()


def test_a_car_waits_two_minutes_and_then_crosses():
    scene = road(145, wait_s=120)
    first = next(crossing for crossing in scene.crossings() if crossing.direction == "down")
    waited_s = (scene.actors[first.id - 1].speed_mps(np.arange(1, first.frame / scene.fps)) == 0).sum()
    assert waited_s == pytest.approx(120, abs=2)


def test_a_parked_car_is_drawn_but_is_no_traffic():
    scene = road(30, SMALL, per_minute=0, parked=["throughout"]).under(noise=0)
    assert changed(scene[0], empty_road(30, SMALL).under(noise=0)[0]).sum() > 500
    assert not scene.tracks() and not scene.crossings() and not scene.labels().scores.any()
    for kind, scored in (("arrives", [1, 0]), ("leaves", [0, 1])):
        assert road(30, per_minute=0, parked=[kind]).labels().scores[[0, -1]].tolist() == scored


def test_junction_traffic_queues_never_collides_and_passes_through_its_zones():
    scene = junction(300)
    times_s = np.arange(0, 300, 0.5)
    for a, b in combinations(scene.actors, 2):
        inside = [(actor.travelled_m(times_s) > 20) & (times_s < actor.times_s[-1] - 4) for actor in (a, b)]
        both_s = times_s[inside[0] & inside[1]]
        assert np.linalg.norm(a.ground_m(both_s) - b.ground_m(both_s), axis=1).min(initial=9) > 3
    assert sum(actor.speed_mps(actor.times_s[1:-1]).min() < 0.1 for actor in scene.actors) > 20
    movements = set()
    for identity, track in scene.tracks().items():
        if track.times_us[0] > 0 and track.times_us[-1] < 299e6:
            visits = {zone.name: contains(np.array(zone.points), feet(track.boxes)) for zone in scene.site.zones}
            visited = sorted((name for name in visits if visits[name].any()), key=lambda name: visits[name].argmax())
            assert tuple(visited) == scene.actors[identity - 1].movement
            movements.add(tuple(visited))
    assert len(movements) == 12


def test_each_condition_changes_the_picture_as_it_says():
    scene = road(10, SMALL, per_minute=40).under(noise=0)
    plain, empty = scene[55], empty_road(10, SMALL).under(noise=0)
    assert np.array_equal(empty[0], empty[50])
    assert (scene.under(noise=5)[55].astype(float) - plain).std() == pytest.approx(5, abs=0.3)
    shaded = scene.under(shadows=True)[55]
    assert (shaded <= plain).all() and changed(shaded, plain).sum() > 50
    assert np.ptp([frame.mean() for frame in empty.under(exposure=0.3)[::10]]) > 30
    assert 0.01 < changed(*empty.under(wind=True)[:10:5]).mean() < 0.2
    dusk, night = scene.under(light="dusk"), scene.under(light="night")[55]
    assert dusk[0].mean() > 1.5 * dusk[50].mean() > 2 * dusk[99].mean()
    assert np.median(night) < 40 and night.max() > 240
    covered = scene.under(covered_s=(2, 4))
    assert covered[30].std() < 5 and np.array_equal(covered[55], plain)
    for camera in ("panning", "driving"):
        assert changed(*empty.under(camera=camera)[:20:10]).mean() > 0.2


def test_a_written_sequence_reads_back_with_its_truth_and_calibration(tmp_path):
    scene = road(6, SMALL)
    index, truth = index_video(write_sequence(scene, tmp_path)), read_truth(tmp_path)
    assert (len(index.times_us), index.size, index.fps) == (truth.frames, truth.size, truth.fps) == (60, SMALL, 10)
    assert np.allclose(truth.labels.boxes, scene.labels().boxes, atol=0.011)
    metres = np.array([[0.0, 20], [3, 40]])
    pixels = scene.camera.ground_pixels(metres)
    assert np.allclose(read_site(tmp_path / "site.toml").calibration.to_ground(pixels), metres, atol=0.01)
    assert np.allclose(cv2.perspectiveTransform(pixels[None], scene.homography)[0], metres)


def test_files_written_over_a_change_of_clocks_form_one_timeline(tmp_path):
    start = datetime(2026, 10, 25, 2, 59, 52, tzinfo=ZoneInfo("Europe/Berlin"))
    paths = write_recordings(road(14, (96, 54), 5), tmp_path, 4, start)
    assert [path.name[-10:-4] for path in paths] == ["025952", "025956", "020000", "020004"]
    recordings = [Recording.of(source, index_video(source.location)) for source in find_sources([tmp_path])]
    timeline = lay_timeline(recordings, Timing(timezone="Europe/Berlin"), None)
    assert [piece.recording.name for piece in timeline.pieces] == [path.name for path in paths]
    assert [(span.end_s, span.state) for span in timeline.footage().spans] == [(14, "ok")]
