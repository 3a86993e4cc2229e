"""Sentence embeddings of dictionary definitions."""

import numpy as np

from itlbook.datasets._bunch import Dataset, as_dataset, read_bundled


def load_definitions(*, return_X_y: bool = False) -> Dataset:
    """Embeddings of 6,000 definitions from WordNet 3.0, 500 on each of twelve topics.

    Each row is the all-MiniLM-L6-v2 embedding of one noun's definition, quantised to
    one byte per number and scaled to unit length. The topics come from WordNet. The
    rows are in random order, and the definitions themselves are not included.

    Parameters
    ----------
    return_X_y : bool, default=False
        Return only ``(data, target)``.

    Returns
    -------
    Bunch or tuple
        ``data`` of shape (6000, 384); ``words``, the noun that each row defines;
        ``target``, ``target_names``, ``DESCR``.

    Examples
    --------
    >>> from itlbook import datasets
    >>> nouns = datasets.load_definitions()
    >>> nouns.data.shape, nouns.target_names[:3].tolist()
    ((6000, 384), ['animal', 'artifact', 'body'])
    """
    arrays = read_bundled("definitions")
    codes = arrays["codes"].astype(np.float64)
    return as_dataset(
        codes / np.linalg.norm(codes, axis=1, keepdims=True),
        arrays["topics"],
        "Definitions of nouns in WordNet 3.0 (Copyright 2006 by Princeton University), "
        "embedded by sentence-transformers/all-MiniLM-L6-v2.",
        return_X_y,
        words=arrays["words"],
    )
