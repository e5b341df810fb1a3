"""Reduce and publish: from cached trajectories to the files that users open."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from flows.plan import Plan, PlannedBlock
from flows.workbench import Report, Workbench
from mmtrack.boxes import interpolated
from mmtrack.coverage import Footage, SourceFile, Span
from mmtrack.geometry.calibration import Calibration
from mmtrack.records import Track, Trajectories, View
from mmtrack.stages.reduce import reduce
from storage.cache import cache_of
from storage.results import write_footage, write_scene, write_tracks
from storage.rows import FileFrames, track_rows
from storage.run import Chunk


def coverage(plan: Plan, chunks: Sequence[Chunk], reports: Mapping[str, Report]) -> Footage:
    """The footage, with the times that failed or in which the camera didn't see its scene."""
    changes: list[tuple[int, Any]] = []
    for place, (block, chunk) in enumerate(zip(plan.blocks, chunks)):
        if place and not block.continues and (end_us := plan.blocks[place - 1].end_us) < block.start_us:
            changes.append((end_us, "gap"))
        if chunk.state != "done":
            changes.append((block.start_us, "failed"))
            continue
        for number, (time_us, view) in enumerate(reports[chunk.extract].views):
            changes.append((time_us + block.offset_us if number else block.start_us, View(view).name.lower()))
    changes = [change for before, change in pairwise([(0, None), *changes]) if change[1] != before[1]]
    ends_us = [*(time_us for time_us, _ in changes[1:]), plan.blocks[-1].end_us]
    spans = [Span(start_s=a / 1e6, end_s=b / 1e6, state=state) for (a, state), b in zip(changes, ends_us) if b > a]
    return plan.timeline.footage().model_copy(update={"spans": tuple(spans)})


def reduce_tracks(plan: Plan, chunks: Sequence[Chunk], bench: Workbench) -> Iterator[Track]:
    """Each unbroken stretch of finished chunks is reduced on its own."""
    stretches: list[list[tuple[PlannedBlock, str]]] = []
    for place, (block, chunk) in enumerate(zip(plan.blocks, chunks)):
        if chunk.state == "done":
            if not block.continues or chunks[place - 1].state != "done":
                stretches.append([])
            stretches[-1].append((block, chunk.track))
    store = cache_of(bench.recipe.out)
    for stretch in stretches:
        records = store.read_each([name for _, name in stretch], Trajectories)
        parts = zip(records, (block.offset_us for block, _ in stretch))
        for track in reduce(parts, bench.recipe.settings):
            yield from _within(track, stretch[0][0].start_us, stretch[-1][0].end_us - 1)


def write_results(
    folder: Path,
    plan: Plan,
    footage: Footage,
    tracks: Iterable[Track],
    bench: Workbench,
    calibration: Calibration | None,
) -> None:
    pieces = {piece.recording.name: piece for piece in reversed(plan.timeline.pieces)}

    def frames_of(file: SourceFile) -> FileFrames:
        piece = pieces[file.name]
        return FileFrames(piece.first, bench.fetch(plan.files[file.name]).times_us[piece.first :] + piece.offset_us)

    rows = track_rows(tracks, footage, frames_of, calibration.to_ground if calibration else None)
    write_tracks(folder, footage, rows, calibrated=calibration is not None)
    write_footage(folder, footage)


def write_picture(folder: Path, plan: Plan, chunks: Sequence[Chunk], footage: Footage, bench: Workbench) -> None:
    """The background of the first window in which the camera saw its scene."""
    seen_s = next((span.start_s for span in footage.spans if span.state == "ok"), 0)
    for block, chunk in zip(plan.blocks, chunks):
        if chunk.state == "done" and chunk.end_s > seen_s:
            background = bench.fetch(block.extract.survey).background[..., :3]
            write_scene(folder, cv2.resize(background, (footage.width, footage.height), interpolation=cv2.INTER_CUBIC))
            return


def _within(track: Track, first_us: int, last_us: int) -> Iterator[Track]:
    """Searches reach into a neighbour whose own segment may have failed. Results don't speak for that time."""
    if first_us <= track.times_us[0] and track.times_us[-1] <= last_us:
        yield track
    elif len(times_us := np.unique(np.clip(track.times_us, first_us, last_us))) > 1:
        yield replace(track, times_us=times_us, boxes=interpolated(times_us, track.times_us, track.boxes))
