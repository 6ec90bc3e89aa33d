"""How much a box is expected to change and to be mismeasured, in proportion to its size."""

import numpy as np

from mots_cli.tracking.settings import MotionSettings

_MIN_SIZE = 4.0
_SIDES = np.array([2, 3, 2, 3])
_INITIAL_GROWTH_SHARE = 0.15


class Noise:
    """The filters' variances for centre x, centre y, width and height, in squared object sizes."""

    def __init__(self, settings: MotionSettings) -> None:
        across, down, drift, growth = 1, settings.vertical_share, settings.drift_noise, settings.growth_noise
        self.measurement = np.square(
            [settings.centre_noise, settings.centre_noise, settings.width_noise, settings.height_noise]
        )
        motion = np.outer([across, down], [drift, settings.acceleration_noise])
        self.process = np.square([*motion, [drift, growth], [drift, growth]])
        speeds = settings.initial_speed * np.array([across, down / 2, _INITIAL_GROWTH_SHARE, _INITIAL_GROWTH_SHARE])
        self.initial = np.column_stack([self.measurement, speeds**2])
        self._settings = settings

    def process_variances(self, units: np.ndarray, speeds: np.ndarray) -> np.ndarray:
        """Fast objects change speed faster, whatever the frame rate, and their width changes as they pass."""
        variances = units[..., None] * self.process
        variances[..., 1] += (self._settings.speed_noise * speeds) ** 2
        variances[..., 2, 0] += (self._settings.turning_noise * speeds[..., 0]) ** 2
        return variances


def squared_sizes(centred: np.ndarray) -> np.ndarray:
    """The unit of each of the four quantities. A thin object moves by more than its width, so both sides count."""
    sizes = np.maximum(centred.take(_SIDES, -1), _MIN_SIZE)
    return sizes * sizes[..., 1:2]
