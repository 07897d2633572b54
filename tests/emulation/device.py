"""Compiles the very text of a kernel with g++, and launches it as a RawKernel would."""

import ctypes
import hashlib
import os
import subprocess
from pathlib import Path

import numpy as np
from cupyx.scipy import ndimage as cupy_ndimage
from scipy import ndimage

from tests.emulation.arrays import Namespace, StrictCupy, traffic

SHIM = Path(__file__).with_name("shim.h")
SANITIZE = ("-fsanitize=address,undefined", "-fno-sanitize-recover=all", "-g")
FAILURES = {1: "the argument's size differs from the kernel's", 2: "a block hangs at a barrier"}


class EmulatedDevice:
    # Few, so that blocks loop over tiles as they do on a card.
    resident_blocks = 3

    def __init__(self, folder, flags=()):
        self.folder, self.flags = Path(folder), flags
        self.xp, self.ndimage = StrictCupy(), Namespace(ndimage, cupy_ndimage)
        self.random = np.random.default_rng(0)

    def describe(self):
        return "an emulated card"

    def _build(self, text):
        command = ["g++", "-std=c++17", "-O1", "-shared", "-fPIC", "-w", *self.flags, "-x", "c++"]
        # Or else the statics of templates would be shared among all the loaded kernels.
        command.append("-fvisibility=hidden")
        digest = hashlib.sha256(f"{command}{text}".encode()).hexdigest()[:20]
        library = self.folder / f"{digest}.so"
        if not library.exists():
            partial = library.with_suffix(f".{os.getpid()}")
            subprocess.run([*command, "-", "-o", partial], input=text.encode(), check=True)
            partial.replace(library)
        return ctypes.CDLL(str(library))

    def compile(self, text, name):
        launch = self._build(f"{SHIM.read_text()}\n{text}\nEMULATE({name})\n").launch
        launch.argtypes = [ctypes.c_void_p, ctypes.c_size_t, ctypes.c_void_p] + [ctypes.c_uint] * 3

        def kernel(grid, block, arguments):
            (blocks,), (threads,), (record,) = grid, block, arguments
            assert blocks > 0 and 0 < threads <= 1024 and threads % 32 == 0 and record.size == 1
            traffic.update(launches=1)
            order = self.random.permutation(blocks).astype(np.uint32)
            backwards = int(self.random.integers(2))
            status = launch(
                record.ctypes.data, record.nbytes, order.ctypes.data, blocks, threads, backwards
            )
            assert status == 0, f"{name}: {FAILURES[status]}"

        return kernel
