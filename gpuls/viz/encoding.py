"""Encode 8-bit pictures as PNG or GIF."""

import io
from collections.abc import Sequence

import numpy as np

_FRAME_MILLISECONDS = 120
_LAST_FRAME_MILLISECONDS = 1500


def png_bytes(picture: np.ndarray) -> bytes:
    """Encode an `(H, W)` or `(H, W, 3)` uint8 picture as PNG."""
    import imagecodecs

    return bytes(imagecodecs.png_encode(np.ascontiguousarray(picture), level=1))


def gif_bytes(pictures: Sequence[np.ndarray]) -> bytes:
    """Encode `(H, W, 3)` uint8 pictures as a looping GIF that rests on the last."""
    from PIL import Image

    frames = [Image.fromarray(picture) for picture in pictures]
    # One palette for all frames stops still areas from flickering.
    palette = Image.fromarray(np.concatenate([pictures[0], pictures[-1]])).quantize()
    first, *rest = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames)
    durations = [_FRAME_MILLISECONDS] * len(rest) + [_LAST_FRAME_MILLISECONDS]
    stream = io.BytesIO()
    first.save(stream, "GIF", save_all=True, append_images=rest, duration=durations, loop=0)
    return stream.getvalue()
