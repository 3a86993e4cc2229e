"""Documents as term counts: Reuters, which is bundled, and WebKB, which is fetched."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer

from itlbook._core.options import check_choice
from itlbook.datasets._bunch import Dataset, as_dataset, read_bundled
from itlbook.datasets._download import REMOTES, fetched_paths


def count_terms(train: Sequence[str], test: Sequence[str]) -> dict[str, NDArray[Any]]:
    """A corpus as plain arrays, from lines of a label, a tab and spaced terms."""
    labels, texts = zip(*(line.split("\t") for line in [*train, *test]), strict=True)
    counter = CountVectorizer(analyzer=str.split)
    counts = counter.fit_transform(texts).sorted_indices()
    return {
        "counts": counts.data,
        "indices": counts.indices,
        "indptr": counts.indptr,
        "vocabulary": counter.get_feature_names_out().astype(str),
        "labels": np.array(labels),
        "is_train": np.arange(len(labels)) < len(train),
    }


def _as_corpus(
    arrays: dict[str, NDArray[Any]],
    description: str,
    keep_empty: bool,
    return_X_y: bool,
) -> Dataset:
    # scikit-learn's SVMs take only 32-bit indices.
    indices, indptr = (arrays[key].astype(np.int32) for key in ("indices", "indptr"))
    data = sparse.csr_array((arrays["counts"].astype(np.int64), indices, indptr))
    kept = np.flatnonzero(keep_empty | (np.diff(indptr) > 0)).astype(np.int32)
    return as_dataset(
        data[kept],
        arrays["labels"][kept],
        description,
        return_X_y,
        vocabulary=arrays["vocabulary"],
        is_train=arrays["is_train"][kept],
    )


def load_reuters(*, return_X_y: bool = False) -> Dataset:
    """Reuters R8: 7,674 newswire stories on eight topics, as counts of 23,585 words.

    R8 (Cardoso-Cachopo, 2007) keeps the stories of Reuters-21578 that have a single
    topic among eight frequent ones. Words are in lower case and not stemmed, and stop
    words are kept. The collection is for research use only.

    Parameters
    ----------
    return_X_y : bool, default=False
        Return only ``(data, target)``.

    Returns
    -------
    Bunch or tuple
        ``data``, a ``csr_array`` of shape (7674, 23585); ``vocabulary``, the word of
        each column; ``is_train``, true for the 5,485 stories of the usual training
        set; ``target``, ``target_names``, ``DESCR``.

    Examples
    --------
    >>> import itlbook as itl
    >>> reuters = itl.datasets.load_reuters()
    >>> reuters.data.shape, int(reuters.is_train.sum())
    ((7674, 23585), 5485)
    >>> str(reuters.vocabulary[reuters.data.sum(axis=0).argmax()])
    'the'
    """
    description = (
        "Reuters R8 (Cardoso-Cachopo, 2007) as term counts: 7,674 single-topic stories "
        "from Reuters-21578, Distribution 1.0. The text and the annotations are "
        "copyright Reuters Ltd. For research use only; published work must name that "
        "distribution, and say where it is available."
    )
    return _as_corpus(read_bundled("reuters_r8"), description, True, return_X_y)


def load_webkb(*, keep_empty: bool = False, return_X_y: bool = False) -> Dataset:
    """WebKB: university web pages of four kinds. Run ``itlbook fetch`` first.

    The pages of Craven and others (1998), stemmed and without stop words as in
    Cardoso-Cachopo (2007). Of the 4,199 pages, 31 have no words left. An empty document
    is not a point on the simplex, so those pages are dropped by default.

    Parameters
    ----------
    keep_empty : bool, default=False
        Keep the 31 empty pages, as rows of zeros.
    return_X_y : bool, default=False
        Return only ``(data, target)``.

    Returns
    -------
    Bunch or tuple
        ``data``, a ``csr_array`` of counts with 4,168 rows (or 4,199);
        ``vocabulary``, the stem of each column; ``is_train``, true for the pages of
        the usual training set; ``target``, ``target_names``, ``DESCR``.

    Raises
    ------
    FileNotFoundError
        If the data have not been fetched. This function never downloads.
    ValueError
        If a file does not match its checksum.

    Examples
    --------
    >>> import itlbook as itl
    >>> if itl.datasets.is_fetched("webkb"):
    ...     assert itl.datasets.load_webkb().data.shape[0] == 4168
    """
    check_choice(keep_empty, "keep_empty", (False, True))
    train, test = (p.read_text("utf-8").splitlines() for p in fetched_paths("webkb"))
    arrays = count_terms(train, test)
    return _as_corpus(arrays, REMOTES["webkb"].terms, keep_empty, return_X_y)
