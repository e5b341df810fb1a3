"""Writes generated scenes to disk: as a labelled sequence, or as a camera's files."""

import json
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import numpy as np

from mmtrack.boxes import sides
from mmtrack.frames import Size
from mmtrack.metrics.labels import Labels
from mmtrack.synthetic import SyntheticScene
from mmtrack.video import write_video
from storage.formats.site import write_layout

VIDEO, TRUTH, INFO, COUNTS, SITE = "video.mp4", "gt.txt", "seqinfo.ini", "counts.json", "site.toml"


def write_sequence(scene: SyntheticScene, folder: Path) -> Path:
    """The video with its labels, its site and the crossings of its line, if it has one. Returns the video's path."""
    folder.mkdir(parents=True, exist_ok=True)
    write_video(folder / VIDEO, scene, scene.fps)
    write_labels(folder / TRUTH, scene.labels())
    write_info(folder / INFO, scene.name, scene.fps, len(scene), scene.size)
    (folder / SITE).unlink(missing_ok=True)
    write_layout(folder / SITE, scene.site)
    if crossings := scene.crossings():
        rows = ({"frame": one.frame + 1, "class": one.label, "direction": one.direction} for one in crossings)
        write_counts(folder / COUNTS, "generated", scene.site.lines[0].points, rows)
    return folder / VIDEO


def write_recordings(
    scene: SyntheticScene,
    folder: Path,
    file_s: float = 900,
    start: datetime = datetime(2026, 5, 4, 7),
    pattern: str = "cam1_%Y%m%d_%H%M%S.mp4",
) -> list[Path]:
    """The scene cut into files that are named by their start. With a zone in `start`, names follow its clock."""
    folder.mkdir(parents=True, exist_ok=True)
    paths, length = [], max(1, round(file_s * scene.fps))
    for first in range(0, len(scene), length):
        elapsed = timedelta(seconds=first / scene.fps)
        moment = (start.astimezone(UTC) + elapsed).astimezone(start.tzinfo) if start.tzinfo else start + elapsed
        path = folder / moment.strftime(pattern)
        if path in paths:
            raise ValueError(f"two files would be named {path.name}")
        paths.append(path)
        write_video(path, (scene[number] for number in range(first, min(first + length, len(scene)))), scene.fps)
    return paths


def write_labels(path: Path, labels: Labels) -> None:
    """As MOTChallenge ground truth."""
    rows = np.column_stack([labels.frames + 1, labels.ids, labels.boxes[:, :2] + 1, sides(labels.boxes), labels.scores])
    np.savetxt(path, rows, "%d,%d,%.2f,%.2f,%.2f,%.2f,%g,-1,-1,-1")


def write_info(path: Path, name: str, fps: float, frames: int, size: Size) -> None:
    fields = {"name": name, "frameRate": f"{fps:g}", "seqLength": frames, "imWidth": size[0], "imHeight": size[1]}
    path.write_text("[Sequence]\n" + "".join(f"{key}={value}\n" for key, value in fields.items()), encoding="utf-8")


def write_counts(
    path: Path, labelled: str, line: Sequence[Sequence[float]], crossings: Iterable[dict[str, Any]]
) -> None:
    content = {"labelled": labelled, "line": line, "anchor": "bottom-centre", "crossings": list(crossings)}
    path.write_text(json.dumps(content, indent=1), encoding="utf-8")
