"""Means, intervals and tests. Each function works on arrays, with one entry a setting."""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import stdtr, stdtrit

from leakbench._utils.arrays import Array, Floats, Ints, Mask

ALPHA = 0.05


class Estimate(NamedTuple):
    """A mean, or a difference of means. What too few values leave undefined is NaN."""

    mean: Floats
    stderr: Floats
    freedom: Floats
    """The degrees of freedom of the standard error."""

    def margin(self, alpha: float = ALPHA) -> Floats:
        """Half the width of the interval. Every ± that leakbench prints is this."""
        distinct, index = np.unique(self.freedom, return_inverse=True)
        return stdtrit(distinct, 1 - alpha / 2)[index] * self.stderr

    def interval(self, alpha: float = ALPHA) -> tuple[Floats, Floats]:
        margin = self.margin(alpha)
        return self.mean - margin, self.mean + margin

    def p_value(self) -> Floats:
        """Two-sided, against a true mean of zero."""
        with np.errstate(all="ignore"):
            t = np.where((self.mean == 0) & (self.stderr == 0), 0, self.mean / self.stderr)
        return 2 * stdtr(self.freedom, -np.abs(t))


def estimate(values: Floats, group: Ints, size: int, overlap: Any = 0.0) -> Estimate:
    """Each group's mean, leaving out NaN.

    Repeated splits of one table share rows, so their scores are not independent. With `overlap`,
    the ratio of validation to training rows, the variance of the mean is s^2 (1/n + overlap)
    (Nadeau and Bengio, 2003).
    """
    known = ~np.isnan(values)
    values, group = values[known], group[known]
    n = np.bincount(group, minlength=size).astype(float)
    freedom = np.where(n > 1, n - 1, np.nan)
    with np.errstate(all="ignore"):
        mean = np.bincount(group, values, size) / n
        variance = np.bincount(group, (values - mean[group]) ** 2, size) / freedom
        return Estimate(mean, np.sqrt(variance * (1 / n + overlap)), freedom)


def welch(a: Estimate, b: Estimate) -> Estimate:
    """b - a for independent samples."""
    variance = a.stderr**2 + b.stderr**2
    with np.errstate(all="ignore"):
        freedom = variance**2 / (a.stderr**4 / a.freedom + b.stderr**4 / b.freedom)
    freedom = np.where(variance == 0, a.freedom + b.freedom, freedom)
    return Estimate(b.mean - a.mean, np.sqrt(variance), freedom)


def agree(a: Any, b: Any, tolerance: float) -> Mask:
    """A large score may also move by a thousandth of that in proportion, as spreadsheets round."""
    return np.isclose(a, b, rtol=tolerance / 1000, atol=tolerance, equal_nan=True)


def is_worth_pairing(pairs: Array, n_a: Array, n_b: Array) -> Mask:
    """Pairing by seed is sharper, unless it would throw most of the seeds away."""
    fewest = np.minimum(n_a, n_b)
    return pairs >= np.maximum(fewest / 2, np.minimum(fewest, 2))


def holm(p_values: Floats) -> Floats:
    """Holm's adjusted p-values. A NaN is no test, and stays.

    >>> holm(np.array([0.01, 0.04, np.nan, 0.03])).round(2).tolist()
    [0.03, 0.06, nan, 0.06]
    """
    flat = p_values.ravel()
    order = np.argsort(flat)[: np.count_nonzero(~np.isnan(flat))]
    adjusted = np.full(flat.shape, np.nan)
    adjusted[order] = np.maximum.accumulate(flat[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1).reshape(p_values.shape)
