"""Walking people: a skeleton with a gait, drawn as shaded limbs."""

from dataclasses import dataclass

import numpy as np

from mmtrack.synthetic.camera import Camera, placed
from mmtrack.synthetic.paint import Colour, fill, fixed, shade_of

TOPS = (
    *((38, 36, 150), (128, 66, 30), (40, 38, 38), (214, 216, 218), (48, 92, 40), (36, 150, 196)),
    *((96, 44, 92), (70, 70, 76), (30, 84, 190), (140, 124, 40), (52, 66, 96), (70, 40, 28)),
)
TROUSERS = ((34, 32, 32), (86, 54, 36), (58, 58, 62), (60, 78, 96), (52, 36, 28))
SKINS = ((138, 164, 208), (104, 134, 182), (62, 84, 124))
HAIRS = ((22, 22, 26), (30, 44, 66), (60, 96, 128))
SHOES = (26, 26, 28)
STRIDE_HEIGHTS = 0.82
TOP, TROUSER, SKIN, HAIR, SHOE = range(5)
# Each side's joints, then the spine's.
HIP, KNEE, ANKLE, TOE, SHOULDER, ELBOW, WRIST, HAND = range(8)
PELVIS, CHEST, NECK, FACE, CROWN = range(16, 21)
# Two joints, their radii in body heights, and what covers them.
SIDE = (
    (ANKLE, TOE, 0.024, 0.018, SHOE),
    (KNEE, ANKLE, 0.038, 0.027, TROUSER),
    (HIP, KNEE, 0.054, 0.039, TROUSER),
    (WRIST, HAND, 0.018, 0.019, SKIN),
    (ELBOW, WRIST, 0.028, 0.022, TOP),
    (SHOULDER, ELBOW, 0.036, 0.029, TOP),
)
SPINE = (
    (CHEST, NECK, 0.03, 0.028, SKIN),
    (PELVIS, CHEST, 0.082, 0.088, TOP),
    (SHOULDER, SHOULDER + 8, 0.04, 0.04, TOP),
    (CROWN, CROWN, 0.056, 0.056, HAIR),
    (NECK, FACE, 0.034, 0.046, SKIN),
)
BONES = np.array([*SIDE, *((a + 8, b + 8, *rest) for a, b, *rest in SIDE), *SPINE])
ENDS, RADII, COVERS = BONES[:, :2].astype(int), BONES[:, 2:4], BONES[:, 4].astype(int)
LEGS, ARMS, TRUNK = ([0, 1, 2], [6, 7, 8]), ([3, 4, 5], [9, 10, 11]), [12, 13, 14, 15, 16]
HALF_TURN = np.exp(1j * np.linspace(np.pi / 2, 3 * np.pi / 2, 6))


@dataclass(frozen=True)
class Figure:
    height_m: float
    colours: tuple[Colour, ...]
    """Top, trousers, skin, hair and shoes."""
    phase: float = 0
    label = "person"

    @classmethod
    def random(cls, rng: np.random.Generator) -> "Figure":
        chosen = [
            np.multiply(one[rng.integers(len(one))], rng.uniform(0.85, 1.1)) for one in (TOPS, TROUSERS, SKINS, HAIRS)
        ]
        return cls(rng.uniform(1.6, 1.9), (*(tuple(colour) for colour in chosen), SHOES), rng.uniform(0, 2 * np.pi))

    def joints(self, travelled_m: np.ndarray) -> np.ndarray:
        """(..., 21, 3) metres ahead, left and up."""
        cycle = self.phase + 2 * np.pi * travelled_m / (STRIDE_HEIGHTS * self.height_m)
        joints = np.zeros((*np.shape(cycle), 21, 3))
        for first, side in ((0, 1), (8, -1)):
            swing, lift = side * np.sin(cycle), np.maximum(side * np.cos(cycle), 0)
            limbs = joints[..., first : first + 8, :]
            limbs[..., 0] = np.multiply.outer(swing, (0, 0.09, 0.17, 0.17, 0, -0.05, -0.09, -0.1))
            limbs[..., 0] += np.multiply.outer(lift, (0, 0.05, -0.03, -0.03, 0, 0, 0, 0))
            limbs[..., 0] += (0, 0.01, -0.01, 0.06, 0, -0.01, 0.025, 0.035)
            limbs[..., 1] = side * np.array([0.045, 0.052, 0.056, 0.06, 0.095, 0.122, 0.126, 0.124])
            limbs[..., 2] = np.multiply.outer(lift, (0, 0.015, 0.045, 0.03, 0, 0, 0, 0))
            limbs[..., 2] += (0.5, 0.28, 0.04, 0.018, 0.795, 0.635, 0.5, 0.46)
        joints[..., 16:, :] = ((0, 0, 0.55), (0.005, 0, 0.755), (0.018, 0, 0.885), (0.024, 0, 0.918), (0.006, 0, 0.944))
        return joints * self.height_m

    def extremes(self, travelled_m: np.ndarray) -> np.ndarray:
        """Points whose bounding box is the figure's, as a labeller would draw it: never narrower than the arms."""
        around = np.array([[0.14, 0, 0.5], [-0.14, 0, 0.5], [0, 0.15, 0.5], [0, -0.15, 0.5], [0, 0, 1], [0, 0, 0]])
        joints = self.joints(travelled_m)
        return np.concatenate([joints, np.broadcast_to(around * self.height_m, (*joints.shape[:-2], 6, 3))], axis=-2)

    def draw(
        self, image: np.ndarray, camera: Camera, ground: np.ndarray, heading: np.ndarray, travelled_m: np.ndarray
    ) -> None:
        seen = camera.seen(placed(self.joints(travelled_m), ground, heading))
        ends, radii = camera.pixels(seen)[ENDS], RADII * self.height_m * camera.focal_px / max(seen[PELVIS, 2], 1)
        # A narrower, lighter limb on the sunny side makes each one look round.
        limbs, lights = _capsules(ends, radii), _capsules(ends - radii[..., None] * (0.3, 0.1), radii * 0.55)
        near = int(seen[HIP, 2] > seen[HIP + 8, 2])
        colours = np.array(self.colours)[COVERS]
        colours[LEGS[1 - near] + ARMS[1 - near]] *= 0.8
        dark, light = (colours * 0.8).tolist(), (colours * 1.02 + 5).tolist()
        for part in (ARMS[1 - near], LEGS[1 - near], LEGS[near], TRUNK, ARMS[near]):
            for bone in part:
                fill(image, limbs[bone], dark[bone])
                fill(image, lights[bone], light[bone])

    def cast(
        self, mask: np.ndarray, camera: Camera, ground: np.ndarray, heading: np.ndarray, travelled_m: np.ndarray
    ) -> None:
        ends = shade_of(placed(self.joints(travelled_m), ground, heading))[ENDS, :2]
        outlines = _outlines(ends, RADII * self.height_m)
        for corners in fixed(camera.ground_pixels(outlines.reshape(-1, 2))).reshape(outlines.shape):
            fill(mask, corners, (255,))


def _outlines(ends: np.ndarray, radii: np.ndarray) -> np.ndarray:
    """Around pairs of discs: centres (n, 2, 2) and radii (n, 2) give (n, 12, 2)."""
    centres = ends[..., 0] + 1j * ends[..., 1]
    along = np.exp(1j * np.angle(centres[:, 1] - centres[:, 0]))[:, None]
    outlines = (centres[..., None] + (radii * along * (1, -1))[..., None] * HALF_TURN).reshape(len(ends), -1)
    return np.stack([outlines.real, outlines.imag], axis=-1)


def _capsules(ends: np.ndarray, radii_px: np.ndarray) -> np.ndarray:
    # OpenCV's smooth edge adds half a pixel.
    return fixed(_outlines(ends, np.maximum(radii_px - 0.5, 0.05)))
