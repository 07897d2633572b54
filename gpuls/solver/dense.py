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
    states = [{"phi": buffer, "image": image} for buffer in (phi, xp.empty_like(phi))]
    sums = xp.empty(MOVEMENT + 1, np.float64)
    backend.fold(backend.apply(chan_vese.begin, shape, states[0], real=real), sums)
    shared = {"sums": Table(sums), "settings": [mu, *lambdas, dt, least_movement]}
    steps = [
        backend.prepare(chan_vese.iterate, shape, state | shared, out=[other["phi"]], real=real)
        for state, other in (states, states[::-1])
    ]

    per_look = ITERATIONS_PER_LOOK if backend.asynchronous and not with_energies else 1
    done, energies = 0, []
    while done < iterations:
        if with_energies:
            terms = backend.apply(chan_vese.energy_terms, shape, states[done % 2], real=real)
            energies.append(_energy(backend.read(terms), mu, lambdas))
        step, tally = steps[done % 2]
        step()
        backend.fold(tally, sums)
        done += 1
        if done % per_look == 0 and not real(backend.to_host(sums)[MOVEMENT]) > least_movement:
            break
    return states[done % 2]["phi"], energies
