"""What light, weather and a poor camera do to footage. Each effect is a function of time, so any frame stands alone."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

import cv2
import numpy as np
from numpy.typing import ArrayLike

from mmtrack.frames import Size

NIGHT_LIGHT, DUSK_LIGHT = 0.2, 0.28
NOISE_SPARE = 2**20


@dataclass(frozen=True)
class Conditions:
    noise: float = 1.5
    """The sensor's, as a standard deviation in grey levels."""
    shadows: bool = False
    exposure: float = 0
    """How far the gain swings: 0.3 is about 30 % either way, within seconds."""
    shake: float = 0
    """How far the picture jumps, in picture heights: 0.01 is a pole in the wind."""
    drift: float = 0
    """How far the picture creeps from the first frame to the last, in picture heights."""
    wind: bool = False
    """Trees sway."""
    light: Literal["day", "dusk", "night"] = "day"
    """Dusk falls from the first frame to the last. Headlights come on in the dark."""
    covered_s: tuple[float, float] | None = None
    """When something covers the lens."""
    camera: Literal["fixed", "panning", "driving"] = "fixed"

    def shift_px(self, times_s: ArrayLike, duration_s: float, size: Size) -> np.ndarray:
        """(..., 2): how far the picture has moved."""
        jumps = np.stack([_wobble(times_s, (0.9, 2.3, 4.1)), _wobble(times_s, (1.3, 1.9, 3.7))], axis=-1)
        creep = np.multiply.outer(np.divide(times_s, duration_s), (0.8, 0.6))
        return (self.shake * jumps + self.drift * creep) * size[1]

    def daylight(self, time_s: float, duration_s: float) -> np.ndarray:
        """The share of blue, green and red that is left. Low light is bluish."""
        level = {"day": 1, "dusk": DUSK_LIGHT ** (time_s / duration_s), "night": NIGHT_LIGHT}[self.light]
        return level ** np.array([0.88, 1.0, 1.04])

    def exposed(self, image: np.ndarray, time_s: float, seed: tuple[int, ...]) -> np.ndarray:
        """What the sensor makes of the light that reaches the lens."""
        if self.covered_s and self.covered_s[0] <= time_s < self.covered_s[1]:
            blur = cv2.resize(cv2.resize(image, (3, 2), interpolation=cv2.INTER_AREA), image.shape[1::-1])
            image = cv2.convertScaleAbs(blur, alpha=0.12, beta=52)
        if self.exposure:
            swing = np.tanh(3 * _wobble(time_s, (0.07, 0.13, 0.23)))
            image = cv2.convertScaleAbs(image, alpha=float((1 + self.exposure) ** swing))
        if self.noise:
            first = np.random.default_rng(seed).integers(NOISE_SPARE)
            grain = _noise(image.size, self.noise)[first : first + image.size].reshape(image.shape)
            image = cv2.add(image, grain, dtype=cv2.CV_8U)
        return image


def shifted(image: np.ndarray, shift_px: np.ndarray, size: Size) -> np.ndarray:
    move = np.column_stack([np.eye(2), shift_px])
    return cv2.warpAffine(image, move, size, flags=cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)


def _wobble(times_s: ArrayLike, rates_hz: tuple[float, ...]) -> np.ndarray:
    """From -1 to 1, and 0 at the start."""
    return np.sin(2 * np.pi * np.multiply.outer(times_s, rates_hz)).mean(axis=-1)


@lru_cache(maxsize=2)
def _noise(count: int, sigma: float) -> np.ndarray:
    """Each frame takes its own stretch of this, which is far cheaper than drawing afresh."""
    values = np.random.default_rng(0).standard_normal(count + NOISE_SPARE, np.float32) * sigma
    return values.round().clip(-127, 127).astype(np.int8)
