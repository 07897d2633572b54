"""Record a foreground as it evolves, in bounded memory, and play it over the image."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from gpuls.viz.drawing import Backdrop, channels_last
from gpuls.viz.encoding import gif_bytes

MAX_FRAMES = 48
_LONGEST_SIDE = {2: 768, 3: 256}


class Recording:
    """Evenly spaced, reduced copies of the states of one run."""

    def __init__(self) -> None:
        self._packed_frames: list[np.ndarray] = []
        self._offers = 0
        self._period = 1

    def offer(self, get_foreground: Callable[[], np.ndarray]) -> None:
        """Offer the current state, which is computed only if it is to be kept."""
        if self._offers % self._period == 0:
            foreground = get_foreground()
            self._packed_frames.append(np.packbits(foreground[_reduction(foreground.shape)]))
            if len(self._packed_frames) == MAX_FRAMES:
                del self._packed_frames[1::2]
                self._period *= 2
        self._offers += 1

    def gif(
        self,
        data: np.ndarray,
        channel_axis: int | None,
        foreground: np.ndarray,
        counted: np.ndarray,
        spacing: Sequence[float] | None = None,
    ) -> bytes:
        """Play the states, ending on `foreground`. `counted` is False outside the run's mask."""
        reduction = _reduction(foreground.shape)
        final, counted = foreground[reduction], counted[reduction]
        frames = [
            np.unpackbits(packed, count=final.size).view(bool).reshape(final.shape)
            for packed in self._packed_frames
        ]
        # The solver settles which side is the foreground only at the end.
        if frames and np.sum((frames[-1] != final) & counted) > np.sum(counted) / 2:
            frames = [~frame for frame in frames]
        steps = np.array([side.step for side in reduction])
        reduced_spacing = steps if spacing is None else steps * spacing
        samples = channels_last(data, channel_axis)[reduction]
        backdrop = Backdrop(samples, -1, final, reduced_spacing.tolist())
        return gif_bytes([backdrop.draw(frame & counted) for frame in [*frames, final]])


def _reduction(shape: tuple[int, ...]) -> tuple[slice, ...]:
    # A volume's planes are resampled for display, so its short axes can keep every slice.
    lengths = shape if len(shape) == 3 else (max(shape),) * 2
    limit = _LONGEST_SIDE[len(shape)]
    return tuple(slice(None, None, math.ceil(length / limit)) for length in lengths)
