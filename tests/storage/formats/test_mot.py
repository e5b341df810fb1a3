import numpy as np
import pytest

from mmtrack.errors import InputError
from storage.formats.mot import read_boxes
from storage.formats.sequence import find_footage, read_track_file, read_truth

ROWS = "1,4,11,21,30.5,40,1,-1,-1,-1\n2,4,12,21,30.5,40,0,-1,-1,-1\n"


def written(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


@pytest.mark.parametrize(
    "text",
    [
        ROWS,
        "\ufeff" + ROWS.replace("\n", "\r\n\r\n"),
        ROWS.replace(",", " "),
        ROWS.replace(",", ";").replace(".", ","),
        "frame,id,bb_left,bb_top,bb_width,bb_height,conf,x,y,z\n" + ROWS,
        "Camera 3\nnote,Track ID,Frame,Width,Height,Left,Top,Score\na,4,1,30.5,40,11,21,1\n,4,2,30.5,40,12,21,0\n",
    ],
)
def test_frames_and_pixels_count_from_zero_however_the_file_was_saved(tmp_path, text):
    labels = read_boxes(written(tmp_path / "gt.txt", text))
    assert (labels.frames.tolist(), labels.ids.tolist(), labels.scores.tolist()) == ([0, 1], [4, 4], [1, 0])
    np.testing.assert_array_equal(labels.boxes, [[10, 20, 40.5, 60], [11, 20, 41.5, 60]])


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("3,4,12,21", "width should be a number"),
        ("3,4,12,nan,30,40,1,-1,-1,-1", "top should be a number"),
        ("3.5,4,12,21,30,40,1,-1,-1,-1", "frame should be a whole number"),
        ("0,4,12,21,30,40,1,-1,-1,-1", "count from 1"),
        ("3,4,12,21,-30,40,1,-1,-1,-1", "negative"),
        ("3,4,12,5,21,30,40,1,-1,-1,-1", "11 columns"),
        ("3,1e30,12,21,30,40,1,-1,-1,-1", "too large"),
        ("1,4,12,21,30,40,1,-1,-1,-1", "already has a box"),
        ("3,-1,12,21,30,40,1,-1,-1,-1", "no id"),
    ],
)
def test_a_malformed_row_is_refused_by_file_and_line(tmp_path, row, cause):
    with pytest.raises(InputError, match=rf"gt\.txt, line 3\b.*{cause}"):
        read_track_file(written(tmp_path / "gt.txt", ROWS + row))


def test_an_empty_file_holds_no_boxes_but_other_text_is_refused(tmp_path):
    assert len(read_track_file(written(tmp_path / "a.txt", "\n"))) == 0
    with pytest.raises(InputError, match=r"b\.txt, line 1: expected MOTChallenge rows"):
        read_boxes(written(tmp_path / "b.txt", "<html>Not found</html>\n"))


def test_motchallenges_layout_gives_the_same_from_its_folder_or_its_label_file(tmp_path):
    path = written(tmp_path / "gt" / "gt.txt", "1,1,5,5,9,9,1,1,0.8\n1,2,5,5,9,9,0,9,1\n")
    written(tmp_path / "seqinfo.ini", "[Sequence]\nframeRate=12.5\nseqLength=8\nimWidth=64\nimHeight=48\n")
    written(tmp_path / "ignore.txt", "1,1,11,21\n")
    (tmp_path / "img1").mkdir()
    for truth in map(read_truth, (tmp_path, path)):
        assert (truth.fps, truth.frames, truth.size) == (12.5, 8, (64, 48))
        assert (truth.labels.classes.tolist(), truth.regions.tolist()) == ([1, 9], [[0, 0, 10, 20]])
        assert find_footage(truth.folder) == tmp_path / "img1"


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"notes.txt": ""}, "has no labels"),
        ({"gt.txt": ""}, r"gt\.txt, line 1: holds no usable track"),
        ({"gt.txt": "\n1,1,5,5,9,9,0\n"}, r"gt\.txt, line 2: holds no usable track"),
        ({"gt.txt": ROWS, "ignore.txt": "9,9,5,5"}, r"ignore\.txt, line 1: .*no area"),
        ({"gt.txt": ROWS, "seqinfo.ini": "[Sequence]\nframeRate=fast"}, r"seqinfo\.ini: frameRate"),
        ({"gt.txt": ROWS, "seqinfo.ini": "frameRate=7"}, r"seqinfo\.ini: .*line: 1"),
        ({"gt.txt": ROWS, "seqinfo.ini": "[Sequence]\nimWidth=9\nimHeight=9"}, r"states 9x9, but v\.mp4 is 64x48"),
        ({"gt.txt": ROWS + "6,4,12,21,30,40,1,-1,-1,-1"}, r"gt\.txt, line 3 .*v\.mp4 has only 5 frames"),
        ({"gt.txt": ROWS + "2,5,90,21,30,40,1,-1,-1,-1"}, r"gt\.txt, line 3 .*never enters the 64x48 picture"),
    ],
)
def test_a_sequence_that_cannot_be_used_names_the_file_and_cause(tmp_path, files, message):
    for name, text in files.items():
        written(tmp_path / name, text)
    with pytest.raises(InputError, match=message):
        read_truth(tmp_path).check_fits("v.mp4", 5, (64, 48))
