import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

from mots_cli.core.assignment import best_assignment, best_sparse_assignment


@pytest.mark.parametrize("whole_numbers", [False, True])
def test_both_solvers_reach_the_optimum_of_scipy(whole_numbers):
    rng = np.random.default_rng(0)
    for _ in range(300):
        shape = rng.integers(0, 14, 2)
        weights = (rng.integers(1, 4, shape) if whole_numbers else rng.random(shape)) * (
            rng.random(shape) < rng.random()
        )
        best = weights[linear_sum_assignment(-weights)].sum()
        rows, columns = np.nonzero(weights)
        chosen = best_sparse_assignment(rows, columns, weights[rows, columns].astype(float))
        for found in (best_assignment(weights), (rows[chosen], columns[chosen])):
            assert len(set(found[0])) == len(set(found[1])) == len(found[0])
            assert weights[found].sum() == pytest.approx(best)
            assert weights[found].all()
