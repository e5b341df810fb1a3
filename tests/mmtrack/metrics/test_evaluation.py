import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from mmtrack.metrics.evaluation import evaluate
from mmtrack.metrics.labels import Labels
from storage.formats.sequence import read_track_file, read_truth

FRAMES = 60
needs_uv = pytest.mark.skipif(not shutil.which("uv"), reason="TrackEval needs uv for an environment of its own")


def walk(identity, frames, left=0.0, top=0.0):
    return [(frame, identity, left + 2 * frame, top, left + 2 * frame + 20, top + 40) for frame in frames]


def labels(*tracks):
    table = np.array([row for track in tracks for row in track], float).reshape(-1, 6)
    return Labels.of(table[:, 0], table[:, 1], table[:, 2:])


def crowd(random, tracks):
    """MOTChallenge ground truth with holes, distractors, occluders and unscored people."""
    rows = []
    for identity in range(1, tracks + 1):
        start, velocity, extent = random.uniform(0, 70, 2), random.normal(0, 1, 2), random.uniform(20, 45, 2)
        flag, kind = [(1, 1), (0, 1), (0, 8), (0, 9)][random.choice(4, p=[0.7, 0.1, 0.1, 0.1]) * (identity > 1)]
        for frame in range(random.integers(1, 30), random.integers(35, FRAMES + 1)):
            if random.random() > 0.05:
                rows.append((frame, identity, *(start + frame * velocity), *extent, flag, kind, 1))
    return np.array(rows)


def mistracked(random, truth):
    """The truth with noise, misses, doubles, changes of identity and blank frames."""
    doubles = truth[random.random(len(truth)) < 0.15] + np.eye(truth.shape[1])[1] * 100
    found = np.concatenate([truth[random.random(len(truth)) < random.uniform(0.2, 1)], doubles])[:, :6]
    found[:, 2:] += random.normal(0, random.uniform(0.5, 4), (len(found), 4))
    found[:, 1] += 1000 * ((found[:, 0] + 7 * found[:, 1]) // random.integers(15, 200))
    found = found[~np.isin(found[:, 0], random.integers(1, FRAMES, 3))]
    return np.hstack([np.abs(found), np.tile([1, -1, -1, -1], (len(found), 1))])


def save(path, table):
    path.parent.mkdir(parents=True, exist_ok=True)
    np.savetxt(path, table, "%.10g", ",")


def figures_of(truth_path, found_path):
    truth = read_truth(truth_path)
    return evaluate(truth.labels, read_track_file(found_path), truth.regions).figures()


def json_from_uv(*arguments):
    return json.loads(subprocess.run(["uv", "run", "--quiet", *arguments], stdout=subprocess.PIPE, check=True).stdout)


@needs_uv
def test_figures_equal_trackevals_on_random_crowds(tmp_path):
    for seed in range(25):
        random, folder = np.random.default_rng(seed), tmp_path / "truth" / str(seed)
        truth = crowd(random, 1 + seed % 12)
        save(folder / "gt" / "gt.txt", truth)
        (folder / "seqinfo.ini").write_text(f"[Sequence]\nseqLength={FRAMES}\n")
        save(tmp_path / "found" / f"{seed}.txt", mistracked(random, truth) if seed else [])
    script = Path(__file__).with_name("trackeval_figures.py")
    theirs = json_from_uv("--no-project", "--isolated", "--with", "trackeval==1.3.0", "python", script, tmp_path)
    assert len(theirs) == 25
    for name, expected in theirs.items():
        ours = figures_of(tmp_path / "truth" / name, tmp_path / "found" / f"{name}.txt")
        assert {key: ours[key] for key in expected} == pytest.approx(expected, abs=1e-9), name


@needs_uv
@pytest.mark.parametrize("clip", ["CDnet-highway", "MOT16-09"])
def test_ignored_regions_and_unscored_rows_count_as_in_the_independent_scorer(shared, tmp_path, clip):
    folder, path = shared / "data" / clip, tmp_path / "tracks.txt"
    save(path, mistracked(np.random.default_rng(1), np.loadtxt(folder / "gt.txt", delimiter=",")))
    theirs, ours = json_from_uv("--script", shared / "tools" / "score.py", folder, path), figures_of(folder, path)
    for key in ("HOTA", "MOTA", "IDF1", "IDSW", "tracks", "true_tracks"):
        assert round(ours[key], 1) == theirs[key]


def test_a_correct_track_needs_half_the_time_and_half_the_overlap():
    truth = labels(*(walk(identity, range(10), top=100 * identity) for identity in range(4)))
    found = labels(walk(7, range(5), 0, 0), walk(8, range(4), 0, 100), walk(9, range(10), 10, 200))
    result = evaluate(truth, found).followed
    assert result.cdt == 1
    assert result.motp == pytest.approx((1 + 1 + 1 / 3) / 3)
    assert result.error_px == pytest.approx(10 / 3)


def test_a_true_track_is_judged_by_its_correct_partner_before_a_longer_loose_one():
    found = labels(walk(1, range(10), 7), walk(2, range(5), 4))
    result = evaluate(labels(walk(1, range(10))), found).followed
    assert (result.cdt, result.error_px) == (1, pytest.approx(4))


def test_boxes_in_an_ignored_region_are_neither_missed_nor_false():
    truth, found = (
        labels(walk(1, range(9)), walk(2, range(9), top=200)),
        labels(walk(1, range(9)), walk(5, [3], 50, 230)),
    )
    figures = evaluate(truth, found, np.array([[0, 150, 500, 400]])).figures()
    assert (figures["HOTA"], figures["FN"], figures["FP"], figures["tracks"]) == (100, 0, 0, 1)


def test_no_tracks_score_zero_and_have_no_error_to_report():
    figures = evaluate(labels(walk(1, range(9))), labels()).figures()
    assert (figures["HOTA"], figures["ML"], figures["CDT"], figures["error_px"]) == (0, 1, 0, None)
