"""The options that every `segment*` function shares, declared and checked in one place."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from math import isfinite
from numbers import Integral, Real
from typing import Any, TypedDict

from gpuls.api.progress import Progress
from gpuls.backends import Backend
from gpuls.solver.starts import PATTERNS


class SharedOptions(TypedDict, total=False):
    regions: int
    smoothness: float
    nu: float | None
    region_cost: float
    max_iterations: int | None
    spacing: Sequence[float] | None
    mask: Any
    init: Any
    seeds: Any
    backend: str | Backend
    callback: Callable[[Progress], object] | None


def check_choice(name: str, value: object, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")


def check_weight(name: str, value: object) -> None:
    if isinstance(value, bool) or not isinstance(value, Real):
        raise TypeError(f"{name} must be a number, not {value!r}")
    if not isfinite(value) or value < 0:
        raise ValueError(f"{name} must be finite and not negative, not {value}")


def is_integer(value: object) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool)


def check_spacing(spacing: Any) -> tuple[float, ...] | None:
    if spacing is None:
        return None
    try:
        lengths = tuple(float(length) for length in spacing)
    except (TypeError, ValueError):
        raise TypeError(f"spacing must hold one number for each axis, not {spacing!r}") from None
    if not all(isfinite(length) and length > 0 for length in lengths):
        raise ValueError(f"spacing must be finite and positive, not {lengths}")
    return lengths


@dataclass(kw_only=True)
class Options:
    regions: int = 2
    smoothness: float = 1.0
    nu: float | None = None
    region_cost: float = 1.0
    max_iterations: int | None = None
    spacing: Sequence[float] | None = None
    mask: Any = None
    init: Any = None
    seeds: Any = None
    backend: str | Backend = "auto"
    callback: Callable[[Progress], object] | None = None

    @property
    def pattern(self) -> str | None:
        return self.init if isinstance(self.init, str) else None

    def __post_init__(self) -> None:
        if not is_integer(self.regions) or self.regions != 2:
            raise ValueError(f"regions must be 2, not {self.regions!r}; gpuls finds two regions")
        check_weight("smoothness", self.smoothness)
        check_weight("region_cost", self.region_cost)
        if self.nu is not None:
            check_weight("nu", self.nu)
        cap = self.max_iterations
        if cap is not None and not (is_integer(cap) and cap >= 1):
            raise ValueError(
                f"max_iterations must be None or a whole number from 1 up, not {cap!r}"
            )
        self.spacing = check_spacing(self.spacing)
        if isinstance(self.init, str):
            check_choice("init, unless it is an array,", self.init, PATTERNS)
        if self.callback is not None and not callable(self.callback):
            raise TypeError(f"callback must be a function or None, not {self.callback!r}")
