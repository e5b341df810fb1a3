# /// script
# requires-python = ">=3.11"
# dependencies = ["trackers==2.6.1"]
# ///
"""ByteTrack on a MOTChallenge file of detections: `uv run --script jia_bytetrack.py DETECTIONS FPS TRACKS`.

It needs its own environment, because `trackers` brings another OpenCV. Gaps are interpolated, as in mmtrack's tracks.
"""

import sys

import numpy as np
from supervision import Detections
from trackers import ByteTrackTracker


def main(detections: str, fps: str, tracks: str) -> None:
    given = np.loadtxt(detections, delimiter=",", ndmin=2)
    given[:, 4:6] += given[:, 2:4]
    # The buffer counts frames at 30 a second: 2 s, as the peer has it.
    tracker = ByteTrackTracker(frame_rate=float(fps), lost_track_buffer=60)
    seen = []
    for frame in range(1, int(given[:, 0].max()) + 1):
        rows = given[given[:, 0] == frame]
        found = tracker.update(Detections(rows[:, 2:6], confidence=rows[:, 6]))
        seen += [(frame, found.tracker_id[i] + 1, *found.xyxy[i]) for i in range(len(found))]
    table, filled = np.array(seen), []
    table[:, 4:] -= table[:, 2:4]
    for identity in np.unique(table[table[:, 1] > 0, 1]):
        own = table[table[:, 1] == identity]
        frames = np.arange(own[0, 0], own[-1, 0] + 1)
        filled.append(np.column_stack([np.interp(frames, own[:, 0], column) for column in own.T]))
    np.savetxt(tracks, np.concatenate(filled), fmt="%d,%d,%.2f,%.2f,%.2f,%.2f,1,-1,-1,-1")


if __name__ == "__main__":
    main(*sys.argv[1:])
