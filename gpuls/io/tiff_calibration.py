"""The size of a TIFF file's samples, from OME metadata, ImageJ metadata or the plain tags."""

from dataclasses import dataclass
from typing import Any

_MICRON = "um"
_MICRONS_PER_UNIT = {
    "pm": 1e-6,
    "Å": 1e-4,
    "nm": 1e-3,
    "um": 1.0,
    "µm": 1.0,
    "\\u00B5m": 1.0,
    "micron": 1.0,
    "microns": 1.0,
    "mm": 1e3,
    "cm": 1e4,
    "m": 1e6,
}
_INCH_CODE = 2
_UNIT_OF_CODE = {3: "cm", 4: "mm", 5: _MICRON}


@dataclass(frozen=True)
class Calibration:
    """The size of a sample along those of X, Y and Z that have one, all in `unit`."""

    sample_size: dict[str, float]
    unit: str | None = None

    def transposed(self) -> "Calibration":
        swapped = {"X": "Y", "Y": "X", "Z": "Z"}
        sizes = {swapped[axis]: size for axis, size in self.sample_size.items()}
        return Calibration(sizes, self.unit)


def read_calibration(file: Any, page: Any) -> Calibration:
    """Read the calibration of an open `tifffile.TiffFile` whose image starts at `page`."""
    if file.is_ome:
        return _from_ome(file.ome_metadata)
    sizes = {
        axis: 1 / resolution
        for axis, resolution in zip("XY", page.resolution, strict=True)
        if resolution > 0
    }
    unit = _UNIT_OF_CODE.get(page.resolutionunit)
    if file.is_imagej:
        return _from_imagej(file.imagej_metadata, sizes, unit)
    # Square pixels at so many dots per inch are a printing default, not a measurement.
    if unit is None and sizes.get("X") == sizes.get("Y"):
        return Calibration({})
    return Calibration(sizes, "inch" if page.resolutionunit == _INCH_CODE else unit)


def _from_ome(xml: str) -> Calibration:
    from xml.etree import ElementTree

    pixels = ElementTree.fromstring(xml).find(".//{*}Pixels")
    stated = {} if pixels is None else pixels.attrib
    sizes = {
        axis: _convert(size, stated.get(f"PhysicalSize{axis}Unit"), _MICRON)
        for axis in "XYZ"
        if (size := float(stated.get(f"PhysicalSize{axis}", 0))) > 0
    }
    return Calibration(sizes, _MICRON if sizes else None)


def _from_imagej(stated: dict[str, Any], sizes: dict[str, float], unit: str | None) -> Calibration:
    unit = stated.get("unit", unit)
    # ImageJ leaves out a slice spacing of 1, but only in a file that it has given a unit.
    depth = abs(float(stated.get("spacing", "unit" in stated)))
    if depth > 0:
        sizes = {**sizes, "Z": depth}
    elif unit is None and set(sizes.values()) == {1}:
        return Calibration({})
    return Calibration(
        {
            axis: _convert(size, stated.get(f"{axis.lower()}unit"), unit)
            for axis, size in sizes.items()
        },
        unit,
    )


def _convert(size: float, unit: str | None, target: str | None) -> float:
    if unit in _MICRONS_PER_UNIT and target in _MICRONS_PER_UNIT:
        return size * _MICRONS_PER_UNIT[unit] / _MICRONS_PER_UNIT[target]
    return size
