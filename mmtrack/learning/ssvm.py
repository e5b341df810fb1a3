"""A structured SVM: n-slack, margin rescaling, cutting planes (Khanloo et al., Eq. 12, 13 and 16).

It knows outputs only by their joint features and their loss, and holds no state of its own.
"""

from dataclasses import dataclass
from typing import Protocol

import clarabel
import numpy as np
from scipy import sparse


@dataclass(frozen=True)
class Cuts:
    """Constraints `weights @ difference >= loss - slack`, one for each wrong output found."""

    examples: np.ndarray
    """(n,) whose slack each cut draws on."""
    differences: np.ndarray
    """(n, features) the true output's joint features, less the wrong one's."""
    losses: np.ndarray

    @classmethod
    def none(cls, features: int) -> "Cuts":
        return cls(np.empty(0, np.int64), np.empty((0, features)), np.empty(0))

    def __add__(self, other: "Cuts") -> "Cuts":
        return Cuts(
            np.concatenate([self.examples, other.examples]),
            np.concatenate([self.differences, other.differences]),
            np.concatenate([self.losses, other.losses]),
        )

    def take(self, rows: np.ndarray) -> "Cuts":
        return Cuts(self.examples[rows], self.differences[rows], self.losses[rows])

    def shortfalls(self, weights: np.ndarray) -> np.ndarray:
        return self.losses - self.differences @ weights

    def slacks(self, weights: np.ndarray, count: int) -> np.ndarray:
        slacks = np.zeros(count)
        np.maximum.at(slacks, self.examples, self.shortfalls(weights))
        return slacks


class Problem(Protocol):
    @property
    def count(self) -> int:
        """How many examples there are."""

    def infer(self, weights: np.ndarray, examples: np.ndarray, augmented: bool) -> Cuts:
        """Each example's best output, in the order asked. If `augmented`, an output's loss adds to its score."""


@dataclass(frozen=True)
class Round:
    objective: float
    """Eq. 12 at the round's weights."""
    bound: float
    """The optimum under the cuts known before the round. The true optimum lies between the two."""
    violations: int
    """Examples that gave a new cut."""


def cutting_plane(
    problem: Problem, examples: np.ndarray, cuts: Cuts, weights: np.ndarray, c: float, tolerance: float
) -> tuple[np.ndarray, Cuts, Round]:
    """One round on `examples`: solve under the known cuts, then look for ones violated by more than `tolerance`.

    Returns the solution, all cuts and a summary. `weights` is only a hint of where the solution lies. After a round
    with no violations and exact inference, the objective is within `c * tolerance` of the optimum.
    """
    weights = solve(cuts.take(np.isin(cuts.examples, examples)), problem.count, c / len(examples), weights)
    found = problem.infer(weights, examples, augmented=True)
    known, shortfalls = cuts.slacks(weights, problem.count)[examples], found.shortfalls(weights)
    violated = shortfalls > known + tolerance
    penalty = weights @ weights / 2
    objective, bound = penalty + c * np.maximum(known, shortfalls).mean(), penalty + c * known.mean()
    return weights, cuts + found.take(violated), Round(float(objective), float(bound), int(violated.sum()))


def solve(cuts: Cuts, count: int, slack_cost: float, hint: np.ndarray) -> np.ndarray:
    """The weights that minimise half their squared norm plus `slack_cost` times the slacks of `count` examples.

    Few of the cuts bind, so the solver gets those that are nearly tight at `hint`, then any that its answer violates.
    """
    if not len(cuts.losses):
        return np.zeros_like(hint)
    working = _tightest(cuts, hint, 4)
    while True:
        weights = _quadratic_program(cuts.take(working), count, slack_cost)
        slacks = cuts.take(working).slacks(weights, count)
        missed = (cuts.shortfalls(weights) > slacks[cuts.examples] + 1e-7) & _tightest(cuts, weights, 3)
        if not missed.any():
            return weights
        working |= missed


def _tightest(cuts: Cuts, weights: np.ndarray, each: int) -> np.ndarray:
    """Marks the `each` most violated cuts of every example."""
    order = np.lexsort((-cuts.shortfalls(weights), cuts.examples))
    owners = cuts.examples[order]
    marked = np.zeros(len(order), bool)
    marked[order] = np.arange(len(order)) - np.searchsorted(owners, owners) < each
    return marked


def _quadratic_program(cuts: Cuts, count: int, slack_cost: float) -> np.ndarray:
    """The primal, which is the small problem here: its variables are the weights and the slacks."""
    rows, features = cuts.differences.shape
    owners = sparse.csc_array((np.ones(rows), (np.arange(rows), cuts.examples)), shape=(rows, count))
    constraints = sparse.block_array([[sparse.csc_array(cuts.differences), owners], [None, sparse.eye_array(count)]])
    options = clarabel.DefaultSettings()
    options.verbose, options.direct_solve_method = False, "qdldl"
    solution = clarabel.DefaultSolver(
        sparse.diags_array(np.repeat([1.0, 0.0], [features, count]), format="csc"),
        np.repeat([0.0, slack_cost], [features, count]),
        -constraints.tocsc(),
        -np.concatenate([cuts.losses, np.zeros(count)]),
        [clarabel.NonnegativeConeT(rows + count)],
        options,
    ).solve()
    if solution.status not in (clarabel.SolverStatus.Solved, clarabel.SolverStatus.AlmostSolved):
        raise ArithmeticError(f"the quadratic program of {rows} cuts ended as {solution.status}")
    return np.array(solution.x[:features])
