"""Generated footage with known truth, for the demo, tests and benchmarks."""

from mmtrack.synthetic.actors import Actor
from mmtrack.synthetic.conditions import Conditions
from mmtrack.synthetic.plaza import crowd, walkers
from mmtrack.synthetic.scene import Crossing, SyntheticScene
from mmtrack.synthetic.streets import empty_road, junction, road

__all__ = ["Actor", "Conditions", "Crossing", "SyntheticScene", "crowd", "empty_road", "junction", "road", "walkers"]
