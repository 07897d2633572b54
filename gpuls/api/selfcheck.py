"""Which backends work here, and whether they agree with NumPy: what `gpuls doctor` prints."""

from typing import NamedTuple

import numpy as np

from gpuls.api.segment import segment
from gpuls.backends import NAMES, BackendError, get_backend

LEAST_AGREEMENT = 0.999


class BackendReport(NamedTuple):
    name: str
    available: bool
    detail: str
    """The hardware, or why the backend cannot run."""
    agreement: float | None
    """The share of labels that equal NumPy's on a test image."""
    healthy: bool


def check_backends() -> list[BackendReport]:
    rows, columns = np.ogrid[:150, :170]
    disk = (rows - 60) ** 2 + (columns - 90) ** 2 < 40**2
    image = np.random.default_rng(0).normal(disk, 0.5).astype(np.float32)
    reference = segment(image, backend="numpy").labels

    def check(name: str) -> BackendReport:
        try:
            detail = get_backend(name).describe()
        except BackendError as error:
            return BackendReport(name, False, str(error).split(": ", 1)[1], None, True)
        try:
            agreement = float((segment(image, backend=name).labels == reference).mean())
        except Exception as error:  # Whatever went wrong is the finding.
            reason = " ".join(f"{type(error).__name__}: {error}".split())
            return BackendReport(name, True, f"{detail}; {reason}", None, False)
        return BackendReport(name, True, detail, agreement, agreement >= LEAST_AGREEMENT)

    return [check(name) for name in NAMES]
