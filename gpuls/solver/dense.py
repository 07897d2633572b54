"""Steps every sample at once, as scikit-image's `chan_vese` does, with no band and no pyramid."""

from collections.abc import Sequence

import numpy as np

from gpuls.backends.interface import Array, Backend, Table
from gpuls.formulas import chan_vese
from gpuls.formulas.chan_vese import MOVEMENT

ITERATIONS_PER_LOOK = 16
"""On a card. Once a run has stopped, the rest of these only copy phi."""


def _energy(sums: np.ndarray, mu: float, lambdas: Sequence[float]) -> float:
    count, first, second = sums[:6].reshape(2, 3).T
    scatter = second - first**2 / np.where(count > 0, count, 1)
    return float(np.dot(lambdas, scatter) + mu * sums[6])


def iterate_chan_vese(
    backend: Backend,
    image: Array,
    phi: Array,
    *,
    mu: float,
    lambdas: Sequence[float],
    dt: float,
    tolerance: float,
    iterations: int,
    with_energies: bool,
) -> tuple[Array, list[float]]:
    """The last phi, and the energy before each step. `phi` is overwritten."""
    xp, shape, real = backend.xp, image.shape, image.dtype.type
    least_movement = float(real(np.sign(tolerance) * min(tolerance**2 * image.size, 1e38)))
    settings = [mu, *lambdas, dt, least_movement]
    sums = backend.fold(
        backend.apply(chan_vese.begin, shape, {"phi": phi, "image": image}, real=real)
    )
    spare = xp.empty_like(phi)
    energies: list[float] = []
    per_look = ITERATIONS_PER_LOOK if backend.asynchronous else 1
    for done in range(0, iterations, per_look):
        count = min(per_look, iterations - done)
        history = xp.empty((count, MOVEMENT + 1), np.float64)
        terms = xp.empty((count, 7), np.float64)
        for row in range(count):
            state = {"phi": phi, "image": image}
            if with_energies:
                backend.fold(
                    backend.apply(chan_vese.energy_terms, shape, state, real=real), terms[row]
                )
            arguments = {**state, "sums": Table(sums), "settings": settings}
            tally = backend.apply(chan_vese.iterate, shape, arguments, out=[spare], real=real)
            sums = backend.fold(tally, history[row])
            phi, spare = spare, phi
        moving = backend.to_host(history)[:, MOVEMENT].astype(real) > least_movement
        if with_energies:
            taken = backend.to_host(terms)[: moving.sum() + 1]
            energies += [_energy(row, mu, lambdas) for row in taken]
        if not moving.all():
            break
    return phi, energies
