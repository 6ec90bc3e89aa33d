import numpy as np
import pytest
from filterpy.kalman import KalmanFilter

from mots_cli.tracking.kalman import TRANSITIONS, KalmanBank


@pytest.mark.parametrize("order", [2, 3])
def test_the_bank_equals_one_full_filterpy_filter_a_track(order):
    rng = np.random.default_rng(order)
    initial, process = rng.uniform(0.1, 9, (2, 5, 4, order))
    noise, first = rng.uniform(0.1, 9, (2, 5, 4))
    bank, references = KalmanBank(4, order), []
    bank.add(first, initial)
    for track in range(5):
        reference = KalmanFilter(4 * order, 4)
        reference.F, reference.H = np.kron(np.eye(4), TRANSITIONS[order]), np.eye(4 * order)[::order]
        reference.P, reference.Q, reference.R = (np.diag(v[track].ravel()) for v in (initial, process, noise))
        reference.x[::order, 0] = first[track]
        references.append(reference)
    for _ in range(30):
        seen, values = np.flatnonzero(rng.random(5) < 0.7), rng.normal(0, 20, (5, 4))
        bank.predict(process)
        bank.update(seen, values[seen], noise[seen])
        for track, reference in enumerate(references):
            reference.predict()
            reference.update(values[track] if track in seen else None)
            assert np.allclose(bank.mean[track].ravel(), reference.x.ravel())
            assert np.allclose(bank.covariance[track, 2], reference.P[2 * order : 3 * order, 2 * order : 3 * order])
