"""Prints TrackEval's figures for each sequence of a MOTChallenge folder. Runs in an environment of its own."""

import contextlib
import json
import sys
from pathlib import Path

from trackeval.datasets import MotChallenge2DBox
from trackeval.metrics import CLEAR, HOTA, Identity

root = Path(sys.argv[1])
names = sorted(folder.name for folder in (root / "truth").iterdir())
figures = {}
with contextlib.redirect_stdout(sys.stderr):
    dataset = MotChallenge2DBox(
        {
            "GT_FOLDER": str(root / "truth"),
            "TRACKERS_FOLDER": str(root),
            "TRACKERS_TO_EVAL": ["found"],
            "TRACKER_SUB_FOLDER": "",
            "SKIP_SPLIT_FOL": True,
            "SEQ_INFO": dict.fromkeys(names),
        }
    )
    for name in names:
        data = dataset.get_preprocessed_seq_data(dataset.get_raw_seq_data("found", name), "pedestrian")
        result = HOTA().eval_sequence(data) | CLEAR().eval_sequence(data) | Identity().eval_sequence(data)
        figures[name] = {
            **{key: 100 * float(result[key].mean()) for key in ("HOTA", "DetA", "AssA")},
            **{key: 100 * float(result[key]) for key in ("MOTA", "IDF1")},
            **{key: int(result[key]) for key in ("IDSW", "MT", "PT", "ML", "Frag")},
            **{key: int(result[f"CLR_{key}"]) for key in ("FN", "FP")},
        }
print(json.dumps(figures))
