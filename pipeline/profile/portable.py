"""A profile as a file: gzipped JSON, with stacks as indices into one table of frames."""

import gzip
import json

from pipeline.profile.model import Frame, Line, Profile


def pack(profile: Profile) -> bytes:
    frames: dict[Frame, int] = {}

    def index(frame: Frame) -> int:
        return frames.setdefault(frame, len(frames))

    document = {
        "unit": profile.unit,
        "samples": profile.samples,
        "threads": {
            thread: [[weight, list(map(index, stack))] for stack, weight in stacks.items()]
            for thread, stacks in profile.threads.items()
        },
        "lines": [[index(frame), file, number, weight] for (frame, file, number), weight in profile.lines.items()],
        "metrics": profile.metrics,
        "function_metrics": [[index(frame), metrics] for frame, metrics in profile.function_metrics.items()],
        "frames": list(frames),
    }
    return gzip.compress(json.dumps(document, separators=(",", ":")).encode(), compresslevel=3, mtime=0)


def unpack(data: bytes) -> Profile:
    document = json.loads(gzip.decompress(data))
    frames = [Frame(*frame) for frame in document["frames"]]
    return Profile(
        unit=document["unit"],
        samples=document["samples"],
        threads={
            thread: {tuple(map(frames.__getitem__, stack)): weight for weight, stack in stacks}
            for thread, stacks in document["threads"].items()
        },
        lines={Line(frames[frame], file, number): weight for frame, file, number, weight in document["lines"]},
        metrics=document["metrics"],
        function_metrics={frames[frame]: metrics for frame, metrics in document["function_metrics"]},
    )
