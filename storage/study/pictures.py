"""The study's pictures: paths over the scene, and a counted road user at the moment of counting."""

import cv2
import numpy as np

from mmtrack.frames import Size
from mmtrack.records import PERSON
from mmtrack.study.sample import SampledPath

WIDEST_PX = 1280
HEADING_COLOURS = {"up": "#35d0ff", "down": "#ff8a3d", "left": "#c792ff", "right": "#7ee05a"}
PERSON_COLOUR = "#fff176"
THUMBNAIL_WIDTH_PX = 480
SUBPIXEL_BITS = 3


def path_colour(path: SampledPath) -> str:
    if path.label == PERSON:
        return PERSON_COLOUR
    x, y = path.points[-1] - path.points[0]
    return HEADING_COLOURS[("down" if y > 0 else "up") if abs(y) >= abs(x) else ("right" if x > 0 else "left")]


def paths_over_scene(scene: bytes | None, size: Size, paths: list[SampledPath]) -> bytes:
    """A JPEG. `scene` is one too; without it the ground is plain."""
    scale = WIDEST_PX / max(size)
    shown = (round(size[0] * scale), round(size[1] * scale))
    ground = cv2.imdecode(np.frombuffer(scene, np.uint8), cv2.IMREAD_COLOR) if scene else None
    ground = cv2.resize(np.full((1, 1, 3), 90, np.uint8) if ground is None else ground, shown)
    picture = cv2.convertScaleAbs(ground, alpha=0.75)
    drawn = picture.copy()
    for path in paths:
        _polyline(drawn, path.points * scale, path_colour(path), 2 if len(paths) < 100 else 1)
    return cv2.imencode(".jpg", cv2.addWeighted(drawn, 0.8, picture, 0.2, 0), [cv2.IMWRITE_JPEG_QUALITY, 85])[
        1
    ].tobytes()


def thumbnail(image: np.ndarray, box: np.ndarray, outlines: list[np.ndarray], caption: str) -> np.ndarray:
    """The box with its surroundings, what it was counted on, and a dot where it touches the ground."""
    size = np.array(image.shape[1::-1])
    span_px = max(2.5 * (box[2] - box[0]), 3.3 * (box[3] - box[1]), size[0] / 4)
    extent = np.minimum([span_px, 0.75 * span_px], size).astype(int)
    corner = np.clip((box[:2] + box[2:] - extent) / 2, 0, size - extent).astype(int)
    scale = THUMBNAIL_WIDTH_PX / extent[0]
    crop = image[corner[1] : corner[1] + extent[1], corner[0] : corner[0] + extent[0]]
    picture = cv2.resize(crop, None, fx=scale, fy=scale, interpolation=cv2.INTER_CUBIC)
    for outline in outlines:
        _polyline(picture, (outline - corner) * scale, "#ffe600", 2)
    (left, top), (right, bottom) = ((box.reshape(2, 2) - corner) * scale).round().astype(int).tolist()
    cv2.rectangle(picture, (left, top), (right, bottom), _bgr("#35d0ff"), 2)
    cv2.circle(picture, ((left + right) // 2, bottom), 5, _bgr("#ff3d3d"), -1, cv2.LINE_AA)
    strip = np.zeros((26, picture.shape[1], 3), np.uint8)
    cv2.putText(strip, caption, (6, 18), cv2.FONT_HERSHEY_SIMPLEX, 0.45, (255, 255, 255), 1, cv2.LINE_AA)
    return np.vstack([picture, strip])


def _polyline(picture: np.ndarray, points: np.ndarray, colour: str, thickness: int) -> None:
    fixed = np.round(points * 2**SUBPIXEL_BITS).astype(np.int32)
    cv2.polylines(picture, [fixed], False, _bgr(colour), thickness, cv2.LINE_AA, SUBPIXEL_BITS)


def _bgr(colour: str) -> tuple[int, ...]:
    return tuple(bytes.fromhex(colour[1:])[::-1])
