"""Smaller symmetric matrices with the same nonzero eigenvalues as a weighted Gram."""

from dataclasses import replace

import numpy as np

from itlbook._core.labels import join_codes
from itlbook.differentiable._arrays import Tensor, magnitude, root
from itlbook.differentiable._gram import Gram

# Below this many rows, one eigenproblem costs less than cutting it up.
_FEWEST_TO_SPLIT = 64


def blocks(G: Gram, weights: Tensor | None) -> list[Tensor]:
    """Stacks of shape (..., count, side, side), whose spectra together are G's."""
    if G.features is not None:
        G = replace(G, features=G.features / magnitude(G.features))
    roots = None if weights is None else root(weights)
    if not G.labels:
        return [_smaller_side(G, roots)[..., None, :, :]]
    if tables := _class_tables(G):
        return [_classes(G, roots, members) for members in tables]
    xp, same = G._framework.xp, G._same_class()
    if G.features is not None and len(G._numbers) == G.features.shape[-1] == 1:
        # Each class has one eigenvalue, which is put at its first member.
        masses = (G.features[..., 0] * (1 if roots is None else roots)) ** 2
        is_first = ~xp.any(xp.tril(same, k=-1), axis=-1)
        totals = xp.sum(same * masses[..., None, :], axis=-1) * is_first
        return [totals[..., None, None]]
    return [_weighted(G._without_labels() * same, roots)[..., None, :, :]]


def _weighted(K: Tensor, roots: Tensor | None) -> Tensor:
    return K if roots is None else K * (roots[..., None] * roots[..., None, :])


def _smaller_side(G: Gram, roots: Tensor | None) -> Tensor:
    """G with its weights; or FᵀF in place of FFᵀ, if that is the smaller."""
    F = G.features
    if F is None or len(G._numbers) > 1 or F.shape[-1] >= F.shape[-2]:
        return _weighted(G._without_labels(), roots)
    F = F if roots is None else F * roots[..., None]
    return G._framework.inner(F.mT, F.mT)


def _class_tables(G: Gram) -> list[np.ndarray]:
    """Tables of rows, a class to a line and padded with -1, if the labels can be read.

    Classes of similar size share a table, and so one call of the solver.
    """
    columns, tables = [], []
    for y in G.labels:
        values = G._framework.to_numpy(y) if y.ndim == 1 else None
        if values is None or len(values) < _FEWEST_TO_SPLIT:
            return []
        columns.append(np.unique(values, return_inverse=True)[1])
    codes = join_codes(columns)
    order, sizes = np.argsort(codes, kind="stable"), np.bincount(codes)
    starts = np.cumsum(sizes) - sizes
    while side := sizes.max():
        alike = (sizes > 0) & ((sizes > 2 * side / 3) | (side <= _FEWEST_TO_SPLIT))
        places = np.arange(side)
        rows = order.take(starts[alike, None] + places, mode="clip")
        tables.append(np.where(places < sizes[alike, None], rows, -1))
        sizes = np.where(alike, 0, sizes)
    return tables


def _classes(G: Gram, roots: Tensor | None, members: np.ndarray) -> Tensor:
    rows = G._framework.constant(members.clip(min=0), G._like)
    present = G._framework.constant(members >= 0, G._like)
    i, j = rows[:, :, None], rows[:, None, :]
    part = Gram(
        log=None if G.log is None else G.log[..., i, j],
        entries=None if G.entries is None else G.entries[..., i, j],
        features=None if G.features is None else G.features[..., rows, :],
    )
    return _smaller_side(part, present if roots is None else roots[..., rows] * present)
