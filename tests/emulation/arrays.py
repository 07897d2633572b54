"""A strict stand-in for CuPy.

Its arrays do not mix with host arrays or convert to them silently, it offers only names that the
real CuPy has, and it counts what would make the host wait for a card.
"""

from collections import Counter
from types import SimpleNamespace

import cupy
import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

traffic = Counter()
"""Launches, syncs, and bytes copied to the host."""


def _unwrap(value):
    if isinstance(value, DeviceArray):
        return value._host
    if isinstance(value, np.ndarray):
        raise TypeError("a host array was mixed with device arrays")
    if isinstance(value, tuple | list):
        return type(value)(map(_unwrap, value))
    if isinstance(value, dict):
        return {key: _unwrap(item) for key, item in value.items()}
    return value


def _wrap(value):
    if isinstance(value, np.ndarray | np.generic):
        return DeviceArray(np.asarray(value))
    return type(value)(map(_wrap, value)) if isinstance(value, tuple | list) else value


def _on_device(function):
    def call(*arguments, **options):
        with np.errstate(all="ignore"):
            return _wrap(function(*_unwrap(arguments), **_unwrap(options)))

    return call


class DeviceArray(NDArrayOperatorsMixin):
    __hash__ = None

    def __init__(self, host):
        self._host = host

    def __array_ufunc__(self, ufunc, method, *inputs, **options):
        return _on_device(getattr(ufunc, method))(*inputs, **options)

    def __array__(self, *arguments, **options):
        raise TypeError("implicit conversion to a NumPy array is not allowed; use .get()")

    def __dlpack_device__(self):
        return (2, 0)

    def __getattr__(self, name):
        if name.startswith("_") or name == "item" or not hasattr(cupy.ndarray, name):
            raise AttributeError(name)
        found = getattr(self._host, name)
        return _on_device(found) if callable(found) else _wrap(found)

    def __getitem__(self, index):
        return _wrap(self._host[_unwrap(index)])

    def __setitem__(self, index, value):
        self._host[_unwrap(index)] = _unwrap(value)

    def __len__(self):
        return len(self._host)

    def __iter__(self):
        return (self[index] for index in range(len(self)))

    def __bool__(self):
        return bool(self.get())

    def __int__(self):
        return int(self.get())

    def __float__(self):
        return float(self.get())

    @property
    def data(self):
        return SimpleNamespace(ptr=self._host.ctypes.data)

    def get(self):
        traffic.update(syncs=1, bytes_to_host=self._host.nbytes)
        return self._host.copy()


class Namespace:
    """A host module's functions on device arrays, as far as a module of CuPy's has them too."""

    def __init__(self, host, real):
        self._host, self._real = host, real

    def __getattr__(self, name):
        getattr(self._real, name)
        return _on_device(getattr(self._host, name))


class StrictCupy(Namespace):
    ndarray = DeviceArray

    def __init__(self):
        super().__init__(np, cupy)

    def asarray(self, array):
        return array if isinstance(array, DeviceArray) else DeviceArray(np.array(array))

    def empty(self, shape, dtype):
        """Poisoned, so that reading what nothing wrote shows."""
        array = np.empty(shape, dtype)
        array.reshape(-1).view(np.uint8).fill(0xFF if array.dtype.kind == "f" else 0x5A)
        return DeviceArray(array)

    def empty_like(self, array):
        return self.empty(array.shape, array.dtype)
