"""Other views of a stack of precision matrices."""

import numpy as np


def decompose(precision: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return Θ, the mean over the first axis, and Γ = Ω / Θ, which is zero wherever Θ is."""
    theta = precision.mean(axis=0)
    return theta, np.divide(precision, theta, out=np.zeros_like(precision), where=theta != 0)


def partial_correlations(precision: np.ndarray) -> np.ndarray:
    """Return −Ω_ij / √(Ω_ii Ω_jj) for each group, with ones on the diagonal."""
    root = np.sqrt(np.einsum("lii->li", precision))
    partial = 0.0 - precision / (root[:, :, None] * root[:, None, :])  # 0.0 − 0.0 has no sign
    np.einsum("lii->li", partial)[:] = 1.0
    return partial
