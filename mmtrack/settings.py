"""Every setting, declared once with its unit, default and help. Sections follow the stages that they affect."""

from typing import Any, Literal

from pydantic import BaseModel, Field


class Section(BaseModel, frozen=True, extra="forbid", use_attribute_docstrings=True):
    pass


class SceneSettings(Section, frozen=True):
    """Used by the survey and every later stage."""

    objects: Literal["people", "vehicles", "all"] = "all"
    """Which road users to track."""
    working_pixels: int = Field(110_000, ge=10_000)
    """Frames are scaled down to about this many pixels for the foreground and the search."""
    survey_window_s: float = Field(600, gt=0)
    """The longest stretch of footage that shares one background."""
    survey_frames: int = Field(31, ge=3)
    """How many frames of each window the survey samples."""


class ExtractSettings(Section, frozen=True):
    """Used while decoding and detecting."""

    block_frames: int = Field(500, ge=10)
    """Source frames in a block."""
    working_rate_hz: float | None = Field(10, gt=0)
    """The least rate of the frames that are worked on; none takes every frame."""


class TrackSettings(Section, frozen=True):
    """Used by the search."""

    tracker: Literal["max-margin", "dynamic"] = "max-margin"
    """Which paper's tracker follows the detections."""
    beam_width: int = Field(3, ge=1)
    """Hypotheses kept for each target: the paper's H."""
    beam_separation: float = Field(2.5, gt=0)
    """The least distance between hypotheses, in cells of a sixteenth of the box."""
    window_radius: int = Field(5, ge=1, le=32)
    """How many cells to each side of its expected place a target is looked for."""
    inertia: bool = True
    """Expect a target where its velocity takes it, rather than where it was."""


class ReduceSettings(Section, frozen=True):
    """Used when trajectories become tracks."""


class Settings(Section, frozen=True):
    scene: SceneSettings = SceneSettings()
    extract: ExtractSettings = ExtractSettings()
    track: TrackSettings = TrackSettings()
    reduce: ReduceSettings = ReduceSettings()


PRESETS: dict[str, dict[str, dict[str, Any]]] = {"default": {}, "paper": {}}
"""Values by section that replace the defaults. What the user sets replaces these in turn."""
