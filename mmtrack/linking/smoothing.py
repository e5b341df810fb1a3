"""Local linear regression along a track, which unlike a moving average doesn't shorten it at its ends."""

import numpy as np

from mmtrack.kernels import kernel


@kernel
def local_lines(
    times_s: np.ndarray, values: np.ndarray, weights: np.ndarray, at_s: np.ndarray, widths_s: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The value and slope, at each of `at_s`, of a line through `values` (n, columns) with Gaussian weights."""
    levels, slopes = np.empty((len(at_s), values.shape[1])), np.empty((len(at_s), values.shape[1]))
    sums = np.empty((2, values.shape[1]))
    for i in range(len(at_s)):
        width = widths_s[i]
        first = min(np.searchsorted(times_s, at_s[i] - 3 * width), len(times_s) - 1)
        stop = max(np.searchsorted(times_s, at_s[i] + 3 * width), first + 1)
        total = lever = spread = 0.0
        sums[:] = 0
        for j in range(first, stop):
            away = times_s[j] - at_s[i]
            weight = weights[j] * np.exp(-0.5 * min((away / width) ** 2, 50))
            total, lever, spread = total + weight, lever + weight * away, spread + weight * away * away
            for column in range(values.shape[1]):
                sums[0, column] += weight * values[j, column]
                sums[1, column] += weight * away * values[j, column]
        middle = lever / total
        for column in range(values.shape[1]):
            # The small constant flattens the line where there is only one point to go by.
            slopes[i, column] = (sums[1, column] - middle * sums[0, column]) / (spread - middle * lever + 1e-5 * total)
            levels[i, column] = sums[0, column] / total - middle * slopes[i, column]
    return levels, slopes
