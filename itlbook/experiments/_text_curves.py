"""The protocol of the text experiment: draws of documents, and their error rates."""

import csv
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from importlib.resources import files
from itertools import product
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.preprocessing import normalize
from sklearn.utils import Bunch

from itlbook._core.options import check_choice, check_count
from itlbook._core.pickles import Versioned
from itlbook._core.types import Array, Indices, Table
from itlbook.experiments._result import describe
from itlbook.experiments._running import run_tasks
from itlbook.experiments._text_svm import (
    Draw,
    held_out_errors,
    validation_errors,
    widths,
)
from itlbook.simplex._embedding import idf_weights
from itlbook.simplex._points import check_counts

SIZES = (40, 80, 120, 200, 400, 600)
WEIGHTINGS = ("tf", "tf-idf")
TRAINING_IDF = "training tf-idf"
SUBLINEAR = "sublinear tf-idf"
#: Each kernel's name in figures and tables.
KERNELS = {
    "linear": "linear",
    "gaussian": "Gaussian",
    "diffusion": "diffusion",
    "heat": "sphere heat",
    "bhattacharyya": "Bhattacharyya",
}
_EUCLIDEAN = ("linear", "gaussian")

Key: TypeAlias = tuple[str, ...]  # task, weighting, kernel


@dataclass
class Curves(Versioned):
    """Error rates, by task, weighting and kernel.

    `errors` holds test errors of shape (repeats, sizes, widths), and `validation` the
    cross-validated errors at `tuning_size`, of shape (repeats, widths).
    """

    tasks: Sequence[str]
    sizes: Sequence[int]
    tuning_size: int | None
    errors: dict[Key, Array] = field(default_factory=dict)
    validation: dict[Key, Array] = field(default_factory=dict)
    settings: dict[str, Any] = field(default_factory=dict)

    def resampled(self, repeats: Indices) -> "Curves":
        """The same curves from these repeats alone, as for a bootstrap."""
        errors, validation = (
            {key: rates[repeats] for key, rates in table.items()}
            for table in (self.errors, self.validation)
        )
        return replace(self, errors=errors, validation=validation)

    def best_places(self, *key: str) -> Indices:
        """For each size, the place in the grid that has the lowest mean test error."""
        return self.errors[key].mean(axis=0).argmin(axis=1)

    def best(self, *key: str) -> Array:
        """Errors of shape (repeats, sizes) at those widths: the published rule."""
        return self.errors[key][:, np.arange(len(self.sizes)), self.best_places(*key)]

    def tuned(self, *key: str) -> Array:
        """Each repeat's test error at the width that its training documents chose.

        A tie goes to the widest kernel.
        """
        chosen = self.validation[key].argmin(axis=1)
        errors = self.errors[key][:, self.sizes.index(self.tuning_size)]
        return errors[np.arange(len(errors)), chosen]


def published() -> dict[Key, dict[int, float]]:
    """Lafferty and Lebanon's published test errors, by the number of documents."""
    source = files("itlbook.experiments") / "lafferty_lebanon_2005.csv"
    lines = [s for s in source.read_text("utf-8").splitlines() if not s.startswith("#")]
    errors: dict[Key, dict[int, float]] = {}
    for row in csv.DictReader(lines):
        for weighting, kernel in product(WEIGHTINGS, (*_EUCLIDEAN, "diffusion")):
            curve = errors.setdefault((row["task"], weighting, kernel), {})
            curve[int(row["size"])] = float(row[f"{weighting} {kernel}"])
    return errors


def stratified_order(classes: Indices, rng: np.random.Generator) -> Indices:
    """A random order of the samples in which every head is in class proportion."""
    position = np.empty(len(classes))
    for label in np.unique(classes):
        members = rng.permutation(np.flatnonzero(classes == label))
        position[members] = (np.arange(len(members)) + 0.5) / len(members)
    return np.argsort(position, kind="stable")


def _draws(
    corpus: Bunch, tasks: Sequence[str], sizes: Sequence[int], repeats: int, seed: int
) -> tuple[list[Draw], list[str]]:
    """The draws of every repeat, and the tasks in the order that each repeat has."""
    names = corpus.target_names[corpus.target]
    groups: dict[tuple[str, ...], dict[str, str]] = {}  # tasks on the same documents
    for task in tasks:
        positive, _, negative = task.partition(" vs ")
        known = corpus.target_names.tolist()
        check_choice(positive, f"The first class of the task {task!r}", known)
        check_choice(
            negative, f"The second class of the task {task!r}", [*known, "all"]
        )
        taking_part = tuple(known) if negative == "all" else (positive, negative)
        groups.setdefault(taking_part, {})[task] = positive
    draws = []
    for rng in np.random.default_rng(seed).spawn(repeats):
        everyone = stratified_order(corpus.target, rng)
        for taking_part, group in groups.items():
            order = everyone[np.isin(names[everyone], taking_part)]
            positives = np.array([names == positive for positive in group.values()])
            seen = positives[:, order[: min(sizes)]].sum(axis=1)
            both_classes = 0 < seen.min() <= seen.max() < min(sizes)
            if not both_classes or max(sizes) >= len(order):
                raise ValueError(
                    f"sizes {tuple(sizes)} must give {', '.join(group)} both classes "
                    f"to learn from, and leave some of the {len(order)} rows to test."
                )
            draws.append(Draw(order, positives))
    return draws, [task for group in groups.values() for task in group]


def _weigh(counts: Table, weighting: str, rows: Indices | slice) -> Table:
    """Every document's word weights, with idf taken from the documents in `rows`."""
    if weighting == "tf":
        return counts
    if weighting != SUBLINEAR:
        return counts @ sparse.diags_array(idf_weights(counts[rows]))
    known = counts[:, np.unique(counts[rows].indices)]  # a vectoriser drops the rest
    tfidf = TfidfTransformer(sublinear_tf=True, norm=None).fit(known[rows])
    return sparse.csr_array(tfidf.transform(known))


def _run(
    kernels: Sequence[str],
    weighting: str,
    counts: Table,
    draws: Sequence[Draw],
    sizes: Sequence[int],
    tuning_size: int | None,
    C: float,
) -> tuple[Array, Array | None]:
    """Test and validation errors of kernels that all start from the same vectors."""

    def embed(rows: Indices | slice) -> Table:
        weights = _weigh(counts, weighting, rows)
        return normalize(weights if kernels[0] in _EUCLIDEAN else weights.sqrt())

    if weighting not in WEIGHTINGS:  # the kernel changes with every training set
        runs = [
            [held_out_errors(kernels, embed(d.order[:n]), [d], [n], C) for n in sizes]
            for d in draws
        ]
        return np.concatenate([np.hstack(run) for run in runs]), None
    vectors = embed(slice(None))
    errors = held_out_errors(kernels, vectors, draws, sizes, C)
    if tuning_size is None:
        return errors, None
    return errors, validation_errors(kernels, vectors, draws, tuning_size, C)


def learning_curves(
    corpus: Bunch,
    tasks: Sequence[str],
    *,
    sizes: Sequence[int] = SIZES,
    kernels: Sequence[str] = tuple(KERNELS),
    weightings: Sequence[str] = WEIGHTINGS,
    tuning_size: int | None = None,
    C: float = 100.0,
    repeats: int = 20,
    seed: int = 0,
    n_jobs: int | None = None,
    progress: bool = False,
) -> Curves:
    """Train SVMs on a few documents in class proportion, and test on all the others.

    `corpus` is as ``load_reuters`` returns it, and a task is ``"earn vs all"`` or
    ``"acq vs earn"``. Every kernel sees the same draws, which depend on `seed` alone.
    The linear and Gaussian kernels get vectors of unit length. ``"tf-idf"`` takes its
    weights from the whole corpus; the slower `TRAINING_IDF` takes them from each
    training set. So does `SUBLINEAR`, which is scikit-learn's
    ``TfidfVectorizer(sublinear_tf=True)``. At `tuning_size`, one of `sizes`, the widths
    are also cross-validated within the training documents (except under those two).
    """
    for kernel in kernels:
        check_choice(kernel, "Each of kernels", KERNELS)
    for weighting in weightings:
        check_choice(
            weighting, "Each of weightings", (*WEIGHTINGS, TRAINING_IDF, SUBLINEAR)
        )
    if tuning_size not in (None, *sizes):
        raise ValueError(f"tuning_size must be one of {sizes}; got {tuning_size}.")
    draws, drawn = _draws(corpus, tasks, sizes, check_count(repeats, "repeats"), seed)
    counts = check_counts(sparse.csr_array(corpus.data), "corpus.data")
    families = [[k for k in kernels if (k in _EUCLIDEAN) == flat] for flat in (0, 1)]
    jobs = list(product(filter(None, families), weightings))
    results = run_tasks(
        _run,
        [(family, w, counts, draws, sizes, tuning_size, C) for family, w in jobs],
        n_jobs=n_jobs,
        progress=progress,
        description="Text",
    )
    settings = {
        "seed": seed,
        "repeats": repeats,
        "C": C,
        "shape": counts.shape,
        "tasks": tasks,
        "sizes": sizes,
        "tuning_size": tuning_size,
        "weightings": weightings,
        "widths": {kernel: widths(kernel) for kernel in kernels},
    }
    curves = Curves(tasks, sizes, tuning_size, settings=describe(settings))
    for (family, weighting), parts in zip(jobs, results, strict=True):
        ends = np.cumsum([len(widths(kernel)) for kernel in family])
        for store, part in zip((curves.errors, curves.validation), parts, strict=True):
            if part is None:
                continue
            by_kernel = zip(family, np.split(part, ends[:-1], axis=-1), strict=True)
            for (kernel, errors), (i, task) in product(by_kernel, enumerate(drawn)):
                store[task, weighting, kernel] = errors[i :: len(drawn)]
    return curves
