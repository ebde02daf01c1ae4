"""Slow, plain versions of every algorithm, to compare the fast ones with."""

import numpy as np


def center_scale(X, scaling, nocenter=False):
    mean, std, low, high = X.mean(0), X.std(0), X.min(0), X.max(0)
    kurtosis = ((X - mean) ** 4).mean(0) / std**4
    scale = {
        "none": lambda: np.ones_like(mean),
        "": lambda: np.ones_like(mean),
        "auto": lambda: std,
        "std": lambda: std,
        "pareto": lambda: np.sqrt(std),
        "vast": lambda: std**2 / mean,
        "range": lambda: high - low,
        "0to1": lambda: high - low,
        "-1to1": lambda: (high - low) / 2,
        "level": lambda: mean,
        "max": lambda: high,
        "variance": lambda: std**2,
        "median": lambda: np.median(X, axis=0),
        "poisson": lambda: np.sqrt(mean),
        "vast_2": lambda: std**2 * kurtosis**2 / mean,
        "vast_3": lambda: std**2 * kurtosis**2 / high,
        "vast_4": lambda: std**2 * kurtosis**2 / (high - low),
        "l2-norm": lambda: np.linalg.norm(X, axis=0),
    }[scaling]()
    center = {"0to1": low, "-1to1": (low + high) / 2}.get(scaling, mean) * (not nocenter)
    return (X - center) / scale, center, scale


def kernel_weights(variables, bandwidth=None):
    log_density = 0
    for x in np.reshape(variables, (len(variables), -1)).T:
        h = bandwidth or (4 * x.std() / (3 * len(x))) ** 0.2
        log_density += np.log([np.exp(-0.5 * ((x - at) / h) ** 2).sum() for at in x])
    return np.exp(log_density.min() - log_density)


def mahalanobis(X):
    Z = (X - X.mean(0)) / X.std(0, ddof=1)
    values, vectors = np.linalg.eigh(Z.T @ Z / (len(X) - 1))
    return np.sqrt(((Z @ vectors) ** 2 / np.maximum(values, 1e-7 * values[-1])).sum(1))


def pca(X, scaling, nocenter=False):
    """Scaled data, covariance, eigenvalues and eigenvectors."""
    X_cs = center_scale(X, scaling, nocenter)[0]
    _, singular, A = np.linalg.svd(X_cs, full_matrices=False)
    A = A.T * np.sign(A[np.arange(len(A)), np.abs(A).argmax(1)])
    return X_cs, X_cs.T @ X_cs / (len(X) - 1), singular**2 / (len(X) - 1), A


def pc_classifier(X, scaling, quantile):
    X_cs, _, values, A = pca(X, scaling)
    correlated = np.linalg.eigvalsh(np.corrcoef(X.T))
    rank = np.sum(correlated > 1e-7 * correlated[-1])
    shares = np.cumsum(values) / values.sum()
    terms = (X_cs @ A[:, :rank]) ** 2 / values[:rank]
    major = terms[:, : np.argmax(shares >= 0.5) + 1].sum(1)
    minor = terms[:, np.argmax(shares >= 0.8) :].sum(1)
    flags = (major > np.quantile(major, quantile)) | (minor > np.quantile(minor, quantile))
    return np.flatnonzero(flags)


def neighbor_distances(X, k):
    """Each row's distances to its k nearest other rows, in order."""
    return np.array([np.sort(np.linalg.norm(X - row, axis=1))[1 : k + 1] for row in X])
