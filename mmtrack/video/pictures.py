"""A folder of numbered pictures, read as a video."""

import configparser
import hashlib
import posixpath
import re
from collections.abc import Iterator

import cv2
import numpy as np

from mmtrack.errors import InputError
from mmtrack.frames import ArrayFrame
from mmtrack.video.index import ENTRY, VideoIndex
from mmtrack.video.opening import Location, locate, reported

PICTURE_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", ".pgm", ".ppm")
ASSUMED_FPS = 25.0


def natural_order(name: str) -> tuple[list[int | str], str]:
    """A sort key under which 2 comes before 10."""
    return [int(part) if i % 2 else part for i, part in enumerate(re.split(r"(\d+)", name.casefold()))], name


def is_picture(name: str) -> bool:
    return name.lower().endswith(PICTURE_SUFFIXES) and not name.startswith(".")


def index_pictures(folder: Location, fps: float | None) -> VideoIndex:
    files, path = locate(folder)
    with reported(folder):
        names = sorted(filter(is_picture, map(posixpath.basename, files.ls(path, detail=False))), key=natural_order)
    if not names:
        raise InputError(f"{folder}: the folder holds no pictures")
    first = next((pixels for name in names if (pixels := _load(folder, name)) is not None), None)
    if first is None:
        raise InputError(f"{folder}: none of its pictures can be read")
    fps, rate_source = (fps, "--fps") if fps else _stated_rate(folder)
    digest = hashlib.sha256()
    for name in names:
        digest.update(hashlib.sha256(_content(folder, name)).digest())
    numbers = np.arange(len(names), dtype=np.int32)
    entries = np.zeros(len(names), ENTRY)
    entries["number"] = entries["packet"] = numbers
    return VideoIndex(
        size=(first.shape[1], first.shape[0]),
        fps=fps,
        rate_source=rate_source,
        created=None,
        damage=None,
        fingerprint=digest.hexdigest(),
        quarter_turns=0,
        pictures=tuple(names),
        times_us=(numbers * (1e6 / fps)).round().astype(np.int64),
        packets=numbers,
        entries=entries,
    )


def read_pictures(folder: Location, index: VideoIndex, numbers: np.ndarray) -> Iterator[ArrayFrame]:
    for number in numbers.tolist():
        pixels = _load(folder, index.pictures[number])
        if pixels is None:
            continue
        frame = ArrayFrame(number, int(index.times_us[number]), pixels)
        if frame.size != tuple(index.size):
            sizes = "is {}x{}, but the first picture is {}x{}".format(*frame.size, *index.size)
            raise InputError(f"{folder}/{index.pictures[number]}: {sizes}")
        yield frame


def _content(folder: Location, name: str) -> bytes:
    files, path = locate(folder)
    with reported(f"{folder}/{name}"), files.open(f"{path}/{name}") as file:
        return bytes(file.read())


def _load(folder: Location, name: str) -> np.ndarray | None:
    content = _content(folder, name)
    return cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_COLOR) if content else None


def _stated_rate(folder: Location) -> tuple[float, str]:
    """MOTChallenge keeps the rate in a file beside the folder."""
    files, path = locate(folder)
    for place in (f"{path}/seqinfo.ini", f"{posixpath.dirname(path)}/seqinfo.ini"):
        if files.isfile(place):
            info = configparser.ConfigParser()
            try:
                info.read_string(files.read_text(place, encoding="utf-8-sig"))
                if (fps := info.getfloat("Sequence", "frameRate")) > 0:
                    return fps, "seqinfo.ini"
            except (configparser.Error, ValueError) as error:
                raise InputError(f"{place}: no frameRate can be read from [Sequence]; give --fps") from error
    return ASSUMED_FPS, "assumed"
