"""How far to trust a level's mean. Below, n is its weight, S its label sum and p the prior."""

from collections.abc import Callable
from typing import Any

import numpy as np

from leakbench.arrays import TINY, Floats
from leakbench.encoders.evidence import Evidence


def m_estimate(seen: Evidence, m: float) -> Floats:
    """(S + m p) / (n + m)."""
    if m == 0:
        return seen.mean()
    values = seen.total + m * seen.prior
    values /= seen.weight + m
    return values


def james_stein(seen: Evidence) -> Floats:
    """The m-estimate with m = the level's own variance / the overall variance."""
    level, overall = seen.variances()
    return _posterior_mean(seen, noise=level, signal=overall)


def pooled(seen: Evidence) -> Floats:
    """The m-estimate with m = the variance within levels / the variance between them."""
    within, between = seen.variance_components()
    return _posterior_mean(seen, noise=within, signal=between)


def fixed(seen: Evidence, blend: float) -> Floats:
    """blend S / n + (1 - blend) p."""
    return _blend(seen, blend)


def sigmoid(seen: Evidence, midpoint: float, width: float) -> Floats:
    """A blend of 1 / (1 + exp(-(n - midpoint) / width)), after Micci-Barreca (2001)."""
    return _blend(seen, 0.5 + 0.5 * np.tanh((seen.weight - midpoint) / (2 * width)))


def _blend(seen: Evidence, trust: Any) -> Floats:
    return trust * seen.mean() + (1 - trust) * seen.prior


def _posterior_mean(seen: Evidence, noise: Any, signal: Any) -> Floats:
    """p + (S - n p) / (n + noise / signal), arranged so that either variance may be zero."""
    values = seen.weight * -seen.prior
    values += seen.total
    values *= signal
    spread = seen.weight * signal
    spread += noise + TINY
    values /= spread
    values += seen.prior
    return values


SHRINKAGES: dict[str, Callable[..., Floats]] = {
    shrinkage.__name__: shrinkage for shrinkage in (m_estimate, james_stein, pooled, fixed, sigmoid)
}
