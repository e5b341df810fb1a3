import pytest

from mmtrack.errors import InputError
from storage.formats.cvat import read_cvat

XML = """<?xml version="1.0" encoding="utf-8"?>
<annotations><version>1.1</version><meta><task><labels><label><name>car</name></label></labels></task></meta>
<track id="0" label="car">
<box frame="3" outside="0" keyframe="1" xtl="1.5" ytl="2" xbr="11" ybr="22"><attribute name="a">b</attribute></box>
<box frame="4" outside="1" keyframe="1" xtl="1.5" ytl="2" xbr="11" ybr="22"/>
<box frame="9" outside="0" keyframe="1" xtl="5" ytl="6" xbr="7" ybr="8"/>
</track>
<track id="1" label="kerb"><polyline frame="0" points="1,2;3,4"/></track>
</annotations>"""


def read(folder, text):
    (folder / "a.xml").write_text(text)
    return read_cvat(folder / "a.xml")


def test_only_boxes_that_are_in_the_picture_are_labels(tmp_path):
    labels = read(tmp_path, XML)
    assert (labels.frames.tolist(), labels.ids.tolist(), labels.lines.tolist()) == ([3, 9], [1, 1], [4, 6])
    assert labels.boxes.tolist() == [[1.5, 2, 11, 22], [5, 6, 7, 8]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (XML.replace('xtl="5"', 'xtl="5,5"'), "line 6: xtl should be a number, but is '5,5'"),
        (XML.replace('xtl="5"', 'xtl="9"'), "line 6: the box has a negative width"),
        (XML.replace('frame="9"', 'frame="-1"'), "line 6: frame should be a whole number"),
        (XML.replace('xtl="5"', 'xtl="5" rotation="30"'), "line 6: the box is rotated"),
        (XML.replace("track", "image"), "line 4: .*export as 'CVAT for video'"),
        (XML.replace('id="1"', 'id="1" task_id="2"'), "line 8: .*export one task"),
        (XML[:-30], "line 8: is not valid XML"),
        ("<Camera/>", "line 1: is not CVAT's XML"),
    ],
)
def test_a_fault_is_named_with_its_line(tmp_path, text, cause):
    with pytest.raises(InputError, match=rf"a\.xml, {cause}"):
        read(tmp_path, text)
