"""A pinhole camera over flat ground. The world is in metres: x east, y north, z up."""

from dataclasses import dataclass

import numpy as np

from mmtrack.frames import Size

NEAREST_M = 1.0


@dataclass(frozen=True)
class Camera:
    """`position`, `yaw` and `centre_px` may have a leading time axis, to project a whole track at once."""

    size: Size
    focal_px: float
    position: np.ndarray
    yaw: np.ndarray
    """Radians clockwise from north."""
    pitch: float
    """Radians below the horizon."""
    centre_px: np.ndarray

    @classmethod
    def aimed(
        cls, size: Size, position: tuple[float, float, float], target: tuple[float, float], zoom: float
    ) -> "Camera":
        """`zoom` is the focal length in widths of a 16:9 picture. Other shapes see no more than that one does."""
        east, north = target[0] - position[0], target[1] - position[1]
        pitch = float(np.arctan2(position[2], np.hypot(east, north)))
        focal_px = zoom * max(size[0], size[1] * 16 / 9)
        return cls(size, focal_px, np.array(position, float), np.arctan2(east, north), pitch, np.array(size) / 2)

    def seen(self, points: np.ndarray) -> np.ndarray:
        """World points (..., k, 3) as metres right of, below and ahead of the camera."""
        sin, cos, zero = np.sin(self.yaw), np.cos(self.yaw), np.zeros_like(self.yaw)
        dip, level = np.sin(self.pitch), np.cos(self.pitch)
        axes = [[cos, -sin, zero], [-dip * sin, -dip * cos, zero - level], [level * sin, level * cos, zero - dip]]
        return (points - self.position[..., None, :]) @ np.array(axes).T

    def pixels(self, seen: np.ndarray) -> np.ndarray:
        return seen[..., :2] * (self.focal_px / np.maximum(seen[..., 2:], NEAREST_M)) + self.centre_px[..., None, :]

    def project(self, points: np.ndarray) -> np.ndarray:
        return self.pixels(self.seen(points))

    def ground_pixels(self, metres: np.ndarray) -> np.ndarray:
        """Of ground points (k, 2)."""
        return self.project(on_ground(metres))

    def outline(self, polygon: np.ndarray) -> np.ndarray:
        """Pixels of the part of a world polygon (k, 3) that lies ahead of the camera."""
        seen = self.seen(polygon)
        if seen[:, 2].min() >= NEAREST_M:
            return self.pixels(seen)
        kept = []
        for a, b in zip(seen, np.roll(seen, -1, axis=0)):
            if a[2] >= NEAREST_M:
                kept.append(a)
            if (a[2] >= NEAREST_M) != (b[2] >= NEAREST_M):
                kept.append(a + (b - a) * (NEAREST_M - a[2]) / (b[2] - a[2]))
        return self.pixels(np.array(kept).reshape(-1, 3))

    @property
    def ground_to_image(self) -> np.ndarray:
        origin, east, north = self.seen(np.array([[0, 0, 0], [1, 0, 0], [0, 1, 0.0]]))
        lens = np.array([[self.focal_px, 0, self.centre_px[0]], [0, self.focal_px, self.centre_px[1]], [0, 0, 1]])
        return lens @ np.column_stack([east - origin, north - origin, origin])


def on_ground(metres: np.ndarray) -> np.ndarray:
    return np.column_stack([metres, np.zeros(len(metres))])


def placed(points: np.ndarray, ground: np.ndarray, heading: np.ndarray) -> np.ndarray:
    """Points (..., k, 3), given as ahead, left and up, of a body at `ground` (..., 2). Heading 0 is east."""
    sin, cos = np.sin(heading)[..., None], np.cos(heading)[..., None]
    ahead, left, up = points[..., 0], points[..., 1], points[..., 2]
    east, north = ground[..., :1] + ahead * cos - left * sin, ground[..., 1:] + ahead * sin + left * cos
    return np.stack([east, north, np.broadcast_to(up, east.shape)], axis=-1)
