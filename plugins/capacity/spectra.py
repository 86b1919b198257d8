"""Principal axes, and the effective degrees of freedom of a ridge penalty."""

import numpy as np

from advisor.plugin import Array


def decompose(X: Array) -> tuple[Array, Array, Array]:
    """The non-zero eigenvalues of X'X, largest first; their axes as columns; and X on those axes."""
    tall = X.shape[1] <= len(X)
    spectrum, vectors = np.linalg.eigh(X.T @ X if tall else X @ X.T)
    kept = np.flatnonzero(spectrum > 1e-12 * spectrum.max(initial=1e-12))[::-1]
    spectrum, vectors = spectrum[kept], vectors[:, kept]
    if tall:
        return spectrum, vectors, X @ vectors
    return spectrum, X.T @ (vectors / np.sqrt(spectrum)), vectors * np.sqrt(spectrum)


def ridge_df(spectrum: Array, penalty: float) -> float:
    """Sum of s²/(s² + penalty). With a kernel's eigenvalues it is the trace of K (K + penalty I)⁻¹."""
    return float(np.sum(spectrum / (spectrum + penalty)))


def penalty_for(df: float, spectrum: Array) -> float:
    """The penalty that leaves `df` degrees of freedom, or nearly all that there are."""
    if not len(spectrum):
        return 1.0
    df = min(df, 0.995 * len(spectrum))
    # The degrees of freedom are concave in 1/penalty, so Newton's steps from 0 rise to the root without overshooting.
    inverse = df / spectrum.sum()
    for _ in range(100):
        left = 1 / (1 + spectrum * inverse)
        missing = df - len(spectrum) + left.sum()
        if missing < 1e-4 * df:
            break
        inverse += missing / (spectrum @ left**2)
    return float(1 / inverse)


def components_for(share: float, spectrum: Array) -> int:
    """The fewest leading components that explain this share of the variance."""
    return min(len(spectrum), 1 + int(np.searchsorted(spectrum.cumsum(), share * spectrum.sum() * (1 - 1e-12))))
