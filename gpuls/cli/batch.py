"""Segment each input in turn. A bad file is reported, and the rest go on."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

import gpuls
from gpuls import viz
from gpuls.cli.guides import Guides
from gpuls.cli.messages import MISTAKES, report_mistake
from gpuls.cli.outputs import Job
from gpuls.cli.progress import ShowProgress, progress_bar
from gpuls.cli.stats import describe_run
from gpuls.io import atomic_output, read, write_mask
from gpuls.io.reading import ChannelAxis
from gpuls.io.writing import mask_format
from gpuls.viz.animation import Recording


@dataclass(frozen=True)
class Batch:
    """What all the inputs of one command share. `options` go to `gpuls.segment` unchanged."""

    options: dict[str, Any]
    guides: Guides
    channel_axis: ChannelAxis
    spacing: tuple[float, ...] | None
    quiet: bool

    def run(self, jobs: Sequence[Job]) -> list[dict[str, Any]]:
        """Give a description of each job that succeeded."""
        runs = []
        with progress_bar(len(jobs), self.quiet) as show:
            for done, job in enumerate(jobs):
                try:
                    runs.append(self._run_one(job, partial(_show_job, show, job, done)))
                except MISTAKES as error:
                    # A bad option is no fault of this file, and would fail all the others too.
                    if str(error).startswith(tuple(f"{name} must" for name in self.options)):
                        raise
                    is_named = str(error).startswith(f"cannot read {job.source}")
                    report_mistake(error if is_named else f"{job.source}: {error}")
        return runs

    def _run_one(self, job: Job, show_fraction: Callable[[float], None]) -> dict[str, Any]:
        show_fraction(0)
        image = read(job.source, channel_axis=self.channel_axis, spacing=self.spacing)
        mask_format(job.mask, image.data.ndim - (image.channel_axis is not None))
        guides = self.guides.options_for(image)
        recording = Recording()

        def watch(progress: gpuls.Progress) -> None:
            show_fraction(progress.fraction)
            # The last report is the result, whose sides may be the reverse of all before it.
            if job.animation and progress.fraction < 1:
                recording.offer(lambda: progress.foreground)

        start = time.perf_counter()
        result = gpuls.segment(image, callback=watch, **guides, **self.options)
        seconds = time.perf_counter() - start

        foreground = result.foreground
        drawn = (image.data, image.channel_axis, foreground)
        write_mask(job.mask, foreground, like=image)
        if job.overlay:
            with atomic_output(job.overlay) as stream:
                stream.write(viz.png_bytes(viz.overlay(*drawn, image.spacing)))
        if job.animation:
            with atomic_output(job.animation) as stream:
                stream.write(recording.gif(*drawn, result.labels > 0, image.spacing))
        if not self.quiet:
            share = np.count_nonzero(foreground) / foreground.size
            ending = "" if result.converged else ", not converged"
            print(
                f"{job.source} -> {job.mask}: {share:.1%} foreground, "
                f"{seconds:.2f} s on {result.backend}{ending}"
            )
        return describe_run(job, result, seconds)


def _show_job(show: ShowProgress, job: Job, done: int, fraction: float) -> None:
    show(job.source.name, done + fraction)
