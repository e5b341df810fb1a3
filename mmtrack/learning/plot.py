"""A picture of a training: how it converged, and what it learned."""

import io

import numpy as np
from matplotlib.figure import Figure

from mmtrack.learning.selection import Course
from mmtrack.search.weights import Weights


def plot_training(course: Course, weights: Weights) -> bytes:
    """A PNG of the objective and the violations in each round, beside the weights and their scales."""
    figure = Figure(figsize=(12, 6), layout="constrained")
    axes = figure.subplot_mosaic(
        [["objective", "weights", "scales"], ["violations", "weights", "scales"]], width_ratios=[3, 2, 1]
    )
    done = 0
    for fit in course.fits:
        rounds = np.arange(done, done + len(fit.rounds)) + 1
        done += len(fit.rounds)
        colour = "C3" if fit is course.fits[-1] else "C0"
        axes["objective"].plot(rounds, [step.objective / fit.c for step in fit.rounds], ".-", color=colour)
        axes["objective"].plot(rounds, [step.bound / fit.c for step in fit.rounds], ":", color=colour)
        axes["violations"].bar(rounds, [step.violations for step in fit.rounds], color=colour)
    axes["objective"].set(ylabel="objective / C, and its bound (dotted)")
    axes["objective"].set_title(f"Cross-validation (blue), then the last fit at C = {course.fits[-1].c:g} (red)")
    axes["violations"].set(xlabel="round", ylabel="violated constraints")
    axes["violations"].sharex(axes["objective"])
    for name, values in (("weights", weights.values), ("scales", weights.scales)):
        axes[name].barh(weights.features, values)
        axes[name].set_title(name.capitalize())
        axes[name].invert_yaxis()
    axes["scales"].set_yticks([])
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=100)
    return picture.getvalue()
