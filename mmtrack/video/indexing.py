"""Builds a file's index from its packets, since headers misstate both the frame count and the rate."""

import array
import hashlib
import math
import re
from dataclasses import dataclass
from os import fspath
from pathlib import PurePath

import av
import numpy as np
from av.container import InputContainer

from mmtrack.errors import InputError
from mmtrack.video.index import ENTRY, VideoIndex
from mmtrack.video.opening import Location, decoded, locate, open_video, reported, video_packets
from mmtrack.video.pictures import ASSUMED_FPS, index_pictures

MISSING = np.iinfo(np.int64).min
COLUMNS = ("pts", "dts", "position", "key", "hidden")
PACKET = np.dtype([(name, "i8") for name in COLUMNS])
FASTEST_FPS = 1000


@dataclass(frozen=True)
class Scan:
    """One pass over a file's packets."""

    packets: np.ndarray
    """PACKET, in decoding order."""
    picture: av.VideoFrame
    """The first that decodes."""
    fingerprint: str
    broken_off: bool


def index_video(location: Location, fps: float | None = None) -> VideoIndex:
    """Index a video or a folder of frames. With `fps`, frames are evenly spaced at that rate whatever the file says."""
    if fps is not None and not 0 < fps <= FASTEST_FPS:
        raise InputError(f"--fps must be above 0 and at most {FASTEST_FPS}, not {fps:g}")
    files, path = locate(location)
    with reported(location):
        if files.isdir(path):
            return index_pictures(location, fps)
    with open_video(location) as (container, stream):
        scan = _scan(location, container, stream)
        is_raw = av.format.Flags.no_timestamps in av.format.Flags(container.format.flags)
        # FFmpeg makes up presentation times for raw streams and AVI, and gets them wrong if frames are reordered.
        is_stamped = not is_raw and container.format.name != "avi" and (scan.packets["pts"] != MISSING).all()
        stamps = _unwrapped(scan.packets, "pts" if is_stamped else "dts")
        if is_stamped or not stream.codec_context.has_b_frames:
            order = _order_by_stamps(scan.packets, stamps if is_stamped else np.arange(len(stamps)))
        else:
            order = _order_by_decoding(location)
        if not len(order):
            raise InputError(f"{location}: none of its frames can be decoded")

        times_s = np.sort(stamps[order] - stamps[order].min()) * float(stream.time_base or 0)
        is_timed = not is_raw and (stamps[order] != MISSING).all() and times_s[-1] > 0
        damage = _damage(container, stream, scan, times_s if is_timed else None)
        if is_timed and fps is None:
            fps, rate_source = _usual_rate(times_s), "timestamps"
        else:
            fps, rate_source = (fps, "--fps") if fps else _stated_rate(location, stream, is_raw)
            times_s = np.arange(len(order)) / fps
        numbers = np.arange(len(order))
        quarter_turns = round(scan.picture.rotation / 90) % 4
        width, height = scan.picture.width, scan.picture.height
        return VideoIndex(
            size=(height, width) if quarter_turns % 2 else (width, height),
            fps=fps,
            rate_source=rate_source,
            created=container.metadata.get("com.apple.quicktime.creationdate", container.metadata.get("creation_time")),
            damage=damage,
            fingerprint=scan.fingerprint,
            quarter_turns=quarter_turns,
            pictures=(),
            # Frames that share a stamp are set a microsecond apart.
            times_us=np.maximum.accumulate((times_s * 1e6).round().astype(np.int64) - numbers) + numbers,
            packets=order.astype(np.int32),
            entries=_entries(scan.packets, order),
        )


def _scan(location: Location, container: InputContainer, stream: av.VideoStream) -> Scan:
    values = array.array("q")
    digest = hashlib.sha256(stream.codec_context.extradata or b"")
    pictures: list[av.VideoFrame] = []
    broken_off = False
    try:
        for packet in video_packets(container, stream):
            pts, dts, position = packet.pts, packet.dts, packet.pos
            values.extend((MISSING if pts is None else pts, MISSING if dts is None else dts))
            values.extend((-1 if position is None else position, packet.is_keyframe, packet.is_discard))
            broken_off = packet.is_corrupt
            digest.update(packet)
            if not pictures:
                pictures = decoded(stream, packet)
        if broken_off:
            del values[-len(COLUMNS) :]
    except av.FFmpegError:
        broken_off = True
    pictures = pictures or decoded(stream, None)
    if not pictures or not values:
        raise InputError(f"{location}: none of its frames can be decoded")
    return Scan(np.frombuffer(values, PACKET), pictures[0], digest.hexdigest(), broken_off)


def _unwrapped(packets: np.ndarray, column: str) -> np.ndarray:
    """Stamps that carry on where the recorder's clock started again, as in transport streams joined end to end."""
    stamps = packets[column].copy()
    known = np.flatnonzero(packets["dts"] != MISSING)
    steps = np.diff(packets["dts"][known])
    if (steps < 0).any() and (steps > 0).any() and (stamps != MISSING).all():
        jumps = np.zeros(len(stamps), np.int64)
        jumps[known[1:]] = np.where(steps < 0, int(np.median(steps[steps > 0])) - steps, 0)
        stamps += np.cumsum(jumps)
    return stamps


def _order_by_stamps(packets: np.ndarray, stamps: np.ndarray) -> np.ndarray:
    """The packets that give a frame, as they are shown. Nothing decodes before the first keyframe."""
    first = np.argmax(packets["key"])
    shown = np.flatnonzero((np.arange(len(packets)) >= first) & (stamps >= stamps[first]) & (packets["hidden"] == 0))
    return shown[np.argsort(stamps[shown], kind="stable")]


def _order_by_decoding(location: Location) -> np.ndarray:
    """The same where only the decoder knows the order. The pixels aren't needed, so it may cut corners."""
    order = array.array("q")
    with open_video(location) as (container, stream):
        stream.codec_context.options = {"skip_loop_filter": "all", "skip_idct": "all"}
        try:
            for place, packet in enumerate(video_packets(container, stream)):
                packet.pts = place
                if not packet.is_corrupt:
                    order.extend(frame.pts for frame in decoded(stream, packet) if frame.pts is not None)
        except av.FFmpegError:
            pass  # The scan broke off here too, and reports it.
        order.extend(frame.pts for frame in decoded(stream, None) if frame.pts is not None)
    return np.array(list(dict.fromkeys(order)), np.int64)


def _entries(packets: np.ndarray, order: np.ndarray) -> np.ndarray:
    numbers = np.union1d([0], np.flatnonzero(packets["key"][order]))
    entries = np.zeros(len(numbers), ENTRY)
    entries["number"] = numbers
    entries["packet"][1:] = order[numbers[1:]]
    keys = packets[entries["packet"]]
    entries["position"] = keys["position"]
    entries["stamp"] = np.maximum(keys["pts"], keys["dts"])
    return entries


def _usual_rate(times_s: np.ndarray) -> float:
    """A mean, since stamps may be rounded to milliseconds, of the periods near the median."""
    periods_s = np.diff(times_s)
    periods_s = periods_s[periods_s > 0]
    return round(1 / float(periods_s[periods_s < 1.75 * np.median(periods_s)].mean()), 6)


def _stated_rate(location: Location, stream: av.VideoStream, is_raw: bool) -> tuple[float, str]:
    # OpenTrafficCam's raw files have their rate only in their names.
    if is_raw and (named := re.search(r"_FR([1-9]\d{0,2})_", PurePath(fspath(location)).name)):
        return float(named[1]), "name"
    rate = stream.codec_context.framerate if is_raw else stream.guessed_rate
    return (float(rate), "header") if rate and 0 < rate <= FASTEST_FPS else (ASSUMED_FPS, "assumed")


def _damage(container: InputContainer, stream: av.VideoStream, scan: Scan, times_s: np.ndarray | None) -> str | None:
    """A truncated file can end without an error, so its end is compared with what its header promised."""
    found_s = promised_s = 0.0
    if times_s is not None:
        found_s = times_s[-1] + 1 / _usual_rate(times_s)
        if container.format.name == "avi":
            promised_s = stream.frames * float(stream.time_base or 0)
        elif "mov" in container.format.name and len(scan.packets) < stream.frames:
            promised_s = (stream.duration or 0) * float(stream.time_base or 0)
        elif length := re.fullmatch(r"(\d+):(\d+):(\d+\.\d+)", stream.metadata.get("DURATION", "")):
            end_s = int(length[1]) * 3600 + int(length[2]) * 60 + float(length[3])
            promised_s = end_s - (stream.start_time or 0) * float(stream.time_base or 0)
    if promised_s > found_s + 0.5:
        return f"cut off after {math.floor(found_s * 10) / 10} s of {promised_s:.1f} s"
    return f"cut off after {len(scan.packets)} frames" if scan.broken_off else None
