"""Estimates on real embeddings, beside one bare pass over the matrix."""

import time
import warnings
from collections.abc import Iterator
from functools import partial
from itertools import product

import numpy as np
from numpy.typing import NDArray
from scipy.stats import binom

import itlbook as itl
from benchmarks import wordnet
from benchmarks.harness import (
    Inputs,
    Mode,
    Row,
    Table,
    Work,
    cost,
    duration,
    ratio,
    require,
    without_peer,
)

_SIDES = (256, 512, 1024, 2048)


def _texts(n: int, share: float) -> Inputs:
    X = np.array(wordnet.embeddings(n))
    return {"X": X, "s": share * itl.median_bandwidth(X)}


def _tokens(n: int) -> Inputs:
    return {"X": wordnet.embeddings(n, tokens=True)}


def _work(n: int, share: float, options: str) -> Work:
    width = "the median" if share == 1 else "half the median"
    call = f"estimate_entropy(gram(X, sigma=s), {options}random_state=0)"
    return Work(f"{n:,} texts, s = {width}", call, partial(_texts, n, share))


def works(mode: Mode) -> list[Work]:
    n = mode.size(30_000, 1200)
    return [
        _work(n, share, f'alpha={alpha}, max_memory="1GB", ')
        for share, alpha in product((1, 0.5), mode.size((1, 1.01), (1,)))
        if wordnet.available(n)
    ]


def tables(mode: Mode) -> list[Table]:
    header = ("Kernel and order", "Method", "Held", "No wider than ±0.02 bit")
    return [Table(_speed(mode)), Table(_coverage(mode), header)]


def _bare_pass(X: NDArray[np.float32], sigma: float, side: int) -> float:
    """Seconds for half of K in float32 tiles: a product and an exp, for unit rows."""
    start, X = time.perf_counter(), X / np.float32(sigma)
    for top in range(0, len(X), side):
        for left in range(top, len(X), side):
            tile = X[top : top + side] @ X[left : left + side].T
            np.exp(tile, out=tile)
    return time.perf_counter() - start


def _interval(S: itl.Estimate) -> str:
    half_width = (S.high - S.low) / 2
    require(half_width <= 0.02, f"{S!r} is wider than asked")
    return f"{S.value:.3f} ± {half_width:.3f}"


def _speed(mode: Mode) -> Iterator[Row]:
    larger = [(100_000, 1, ""), (100_000, 0.5, "")]
    larger += [(250_000, 1, "max_flops=2e14, ")] * mode.slow
    chosen = [case for case in mode.size(larger, []) if wordnet.available(case[0])]
    for work in works(mode) + [_work(*case) for case in chosen]:
        X, sigma = work.inputs().values()
        side = min(_SIDES, key=partial(_bare_pass, X[:12_000], sigma))
        bare = min(_bare_pass(X, sigma, side) for _ in range(1 + 2 * (len(X) < 50_000)))
        S, seconds, peak = work.run_alone()
        ours = f"{_interval(S)} in {cost(seconds, peak)}"
        yield str(work), ours, f"A pass: {duration(bare)}", ratio(seconds, bare)

    if wordnet.available(n := mode.size(1_000_000, 1200)):
        call = "estimate_entropy(gram(X), alpha=2, random_state=0)"
        work = Work(f"{n:,} tokens in a memory map", call, partial(_tokens, n))
        work.inputs()  # so that the model's memory is not counted
        S, seconds, peak = work.run_alone()
        yield without_peer(work, f"{_interval(S)} in {cost(seconds, peak)}")


def _coverage(mode: Mode) -> Iterator[Row]:
    """On so few that the exact value is known, in too little memory to find it."""
    # Order 2 needs no memory, and is sampled only where the exact sum is slow.
    cases = [(12_000, (0.75, 1, 1.01), 10), (30_000, (2,), 40)]
    held: list[bool] = []
    for (n, orders, runs), share in product(
        mode.size(cases, [(1200, (1, 2), 1)]), mode.size((1, 0.5, 0.3), (1,))
    ):
        if not wordnet.available(n):
            return
        X, sigma = _texts(n, share).values()
        K = itl.gram(X, sigma=sigma)
        for alpha, exact in zip(orders, itl.entropy(K, alpha=orders), strict=True):
            found = _estimates(K, alpha, range(len(held), len(held) + runs))
            held += [S.low - 1e-9 <= exact <= S.high + 1e-9 for S in found]
            yield (
                f"{n:,} texts, σ = {share:g} × median, α = {alpha:g}",
                ", ".join(sorted({S.method for S in found})),
                f"{sum(held[-runs:])} of {runs}",
                f"{sum(S.high - S.low <= 0.04 for S in found)} of {runs}",
            )
    require(
        binom.cdf(sum(held), len(held), 0.95) > 1e-3,
        f"only {sum(held)} of {len(held)} intervals hold the exact value",
    )


def _estimates(K: itl.Gram, alpha: float, seeds: range) -> list[itl.Estimate]:
    limits: Inputs = {"max_memory": 7 * len(K) ** 2, "max_flops": 2 * len(K) ** 3}
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        return [
            itl.estimate_entropy(K, alpha=alpha, **limits, random_state=seed)
            for seed in seeds
        ]
