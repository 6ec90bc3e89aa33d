"""Kalman filters for many tracks at once.

With diagonal noise, each measured quantity and its derivatives form a small filter of their own. So every filter here
has one measurement, and no matrix is inverted.
"""

import numpy as np

TRANSITIONS = {2: np.array([[1.0, 1], [0, 1]]), 3: np.array([[1, 1, 0.5], [0, 1, 1], [0, 0, 1]])}
"""By order: constant velocity, and constant acceleration."""


class KalmanBank:
    """mean: (tracks, quantities, order), the value first. covariance: (tracks, quantities, order, order).

    Variances may be given for each track, or once for all.
    """

    def __init__(self, quantities: int, order: int) -> None:
        self.mean = np.zeros((0, quantities, order))
        self.covariance = np.zeros((0, quantities, order, order))
        self._transition, self._identity = TRANSITIONS[order], np.eye(order)
        self._covariance_transition = np.kron(self._transition, self._transition).T

    def add(self, values: np.ndarray, variances: np.ndarray) -> None:
        """Start a filter at rest for each row of (tracks, quantities) values."""
        mean = values[..., None] * self._identity[0]
        self.mean = np.concatenate([self.mean, mean])
        self.covariance = np.concatenate(
            [self.covariance, np.broadcast_to(variances, mean.shape)[..., None] * self._identity]
        )

    def keep(self, kept: np.ndarray) -> None:
        self.mean, self.covariance = self.mean[kept], self.covariance[kept]

    def predict(self, process_variances: np.ndarray) -> None:
        self.mean = (self.mean.reshape(-1, len(self._transition)) @ self._transition.T).reshape(self.mean.shape)
        moved = self.covariance.reshape(-1, self._transition.size) @ self._covariance_transition
        self.covariance = moved.reshape(self.covariance.shape) + process_variances[..., None] * self._identity

    def update(self, tracks: np.ndarray, values: np.ndarray, measurement_variances: np.ndarray) -> None:
        mean, covariance = self.mean.take(tracks, 0), self.covariance.take(tracks, 0)
        gain = covariance[..., 0] / (covariance[..., 0, 0] + measurement_variances)[..., None]
        self.mean[tracks] = mean + gain * (values - mean[..., 0])[..., None]
        self.covariance[tracks] = covariance - gain[..., None] * covariance[..., None, 0, :]
