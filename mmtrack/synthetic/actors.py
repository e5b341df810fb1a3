"""A road user, and where it truly is at any time."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from mmtrack.boxes import interpolated
from mmtrack.synthetic.camera import Camera, placed
from mmtrack.synthetic.figures import Figure
from mmtrack.synthetic.solids import Vehicle


@dataclass(frozen=True, eq=False)
class Route:
    """A line on the ground."""

    points: np.ndarray
    """(n, 2) in metres."""
    movement: tuple[str, str] | None = None
    """The zones that it comes from and goes to."""

    @cached_property
    def distances_m(self) -> np.ndarray:
        return np.append(0, np.linalg.norm(np.diff(self.points, axis=0), axis=1).cumsum())

    @property
    def length_m(self) -> float:
        return float(self.distances_m[-1])

    @cached_property
    def _poses(self) -> np.ndarray:
        east, north = np.gradient(self.points, self.distances_m, axis=0).T
        return np.column_stack([self.points, np.unwrap(np.arctan2(north, east))])

    def pose(self, travelled_m: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Place (..., 2) and heading (...)."""
        poses = interpolated(travelled_m, self.distances_m, self._poses)
        return poses[..., :2], poses[..., 2]


@dataclass(frozen=True, eq=False)
class Actor:
    """It exists from its first time to its last, which may lie outside the footage."""

    body: Figure | Vehicle
    route: Route
    times_s: np.ndarray
    distances_m: np.ndarray
    """Along its route, at those times."""
    parked_s: tuple[float, float] | None = None
    """When it is no traffic. Its boxes are then marked as not scored."""

    @property
    def label(self) -> str:
        return self.body.label

    @property
    def movement(self) -> tuple[str, str] | None:
        return self.route.movement

    def travelled_m(self, times_s: ArrayLike) -> np.ndarray:
        return np.asarray(np.interp(np.asarray(times_s, float), self.times_s, self.distances_m))

    def ground_m(self, times_s: ArrayLike) -> np.ndarray:
        """(..., 2): the middle of its footprint."""
        return self.route.pose(self.travelled_m(times_s))[0]

    def speed_mps(self, times_s: ArrayLike) -> np.ndarray:
        return (self.travelled_m(np.add(times_s, 0.05)) - self.travelled_m(np.subtract(times_s, 0.05))) / 0.1

    def is_parked(self, times_s: np.ndarray) -> np.ndarray:
        first_s, last_s = self.parked_s or (np.inf, np.inf)
        return (times_s >= first_s) & (times_s <= last_s)

    def boxes(self, camera: Camera, times_s: np.ndarray) -> np.ndarray:
        """(n, 4), whole even where it is hidden or outside the picture."""
        travelled_m = self.travelled_m(times_s)
        pixels = camera.project(placed(self.body.extremes(travelled_m), *self.route.pose(travelled_m)))
        return np.concatenate([pixels.min(axis=-2), pixels.max(axis=-2)], axis=-1)
