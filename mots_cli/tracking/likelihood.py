"""The cost of a prediction's error."""

import numpy as np


def student_cost(errors: np.ndarray, variances: np.ndarray, tail: float) -> np.ndarray:
    """The negative log-likelihood of independent errors under Student's distribution, less its value at no error.

    The first axis lists the quantities, and is summed over. `tail` is the degrees of freedom.
    """
    terms = np.square(errors)  # Large for a crowd, so it is changed in place.
    terms /= tail * variances
    terms += 1
    return (tail + 1) / 2 * np.log(terms.prod(0))
