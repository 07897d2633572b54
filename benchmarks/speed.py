"""Runs gpuls and its peers on one image, and reports each against gpuls."""

from typing import Any, NamedTuple

from benchmarks.measure import measure
from benchmarks.phantoms import blobs, dice_either_way, render


class Entry(NamedTuple):
    name: str
    call: Any
    speedup: float | None = None
    """How many times faster gpuls should be."""


def noisy_blobs(shape):
    truth = blobs(shape, max(shape) / (10 if len(shape) == 2 else 5), seed=20)
    return render(truth, 0.15, seed=20), truth


def race(report, place, image, truth, entries, *, seconds=None, bytes_per_sample=None):
    """The first entry is gpuls. Returns its time."""
    work = "x".join(map(str, truth.shape)) + f" {image.dtype}"
    crop = image[(slice(48),) * truth.ndim]
    for entry in entries:
        # A crop compiles a peer's kernels, but would not reach all levels of our pyramid.
        warm_up = None if entry is entries[0] else lambda: entry.call(crop)  # noqa: B023
        found = measure(lambda: entry.call(image), place, warm_up)  # noqa: B023
        accuracy, memory = dice_either_way(found.result, truth), found.extra_bytes / truth.size
        what, targets = f"{entry.name} on {work}", []
        if entry is entries[0]:
            ours, our_accuracy = found.seconds, accuracy
            if seconds:
                targets.append(report.target(what, f"{seconds * 1e3:g} ms", ours <= seconds))
            if bytes_per_sample:
                met = memory <= bytes_per_sample
                targets.append(report.target(what, f"{bytes_per_sample} bytes", met))
        elif entry.speedup:
            met = found.seconds / ours >= entry.speedup and round(our_accuracy - accuracy, 4) >= 0
            targets.append(report.target(what, f"{entry.speedup}x", met))
        report.row(
            image=work,
            method=entry.name,
            ms=f"{found.seconds * 1e3:.1f}",
            against_gpuls=f"{found.seconds / ours:.1f}x",
            Dice=f"{accuracy:.4f}",
            bytes_per_sample=f"{memory:.1f}",
            target="; ".join(targets),
        )
    return ours
