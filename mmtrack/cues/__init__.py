"""The cues of the max-margin tracker. A cue listed here is seen by search, training and inspection."""

from mmtrack.cues.colour import ColourHistograms
from mmtrack.cues.foreground import Foreground
from mmtrack.cues.hog import HogScore
from mmtrack.cues.interface import Cue
from mmtrack.cues.motion import Motion
from mmtrack.cues.templates import FirstTemplate, PreviousTemplate

_ALL: tuple[Cue, ...] = (HogScore(), ColourHistograms(), FirstTemplate(), PreviousTemplate(), Foreground(), Motion())
CUES: dict[str, Cue] = {cue.name: cue for cue in _ALL}
PAPER_CUES = ("hog", "colour", "first_template", "previous_template", "motion")
