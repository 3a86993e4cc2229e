"""The four UCI tables of the paper's Fig. 2(a), and the stripes of its Fig. 3."""

import itertools

import numpy as np
from sklearn import datasets
from sklearn.utils import Bunch

from itlbook._core.options import check_count, check_rng
from itlbook._core.types import Array, Indices, Seed
from itlbook.datasets._bunch import Dataset, as_dataset, read_bundled


def _from_scikit_learn(source: Bunch, return_X_y: bool) -> Dataset:
    return as_dataset(
        source.data,
        source.target_names[source.target],
        source.DESCR,
        return_X_y,
        feature_names=list(source.feature_names),
    )


def load_wine(*, return_X_y: bool = False) -> Dataset:
    """Wine: 13 chemical measurements of 178 wines from three cultivars.

    This is scikit-learn's copy of the UCI set (Aeberhard and Forina). The columns
    are in very different units, so standardise them before taking distances.

    Parameters
    ----------
    return_X_y : bool, default=False
        Return only ``(data, target)``.

    Returns
    -------
    Bunch or tuple
        ``data`` (178, 13), ``target``, ``target_names``, ``feature_names``, ``DESCR``.

    Examples
    --------
    >>> import itlbook as itl
    >>> itl.datasets.load_wine().data.shape
    (178, 13)
    """
    return _from_scikit_learn(datasets.load_wine(), return_X_y)


def load_iris(*, return_X_y: bool = False) -> Dataset:
    """Iris: four measurements of 150 flowers from three species.

    This is scikit-learn's copy, which follows Fisher (1936) and differs from the UCI
    file in three cells.

    Parameters
    ----------
    return_X_y : bool, default=False
        Return only ``(data, target)``.

    Returns
    -------
    Bunch or tuple
        ``data`` (150, 4), ``target``, ``target_names``, ``feature_names``, ``DESCR``.

    Examples
    --------
    >>> import itlbook as itl
    >>> itl.datasets.load_iris().target_names.tolist()
    ['setosa', 'versicolor', 'virginica']
    """
    return _from_scikit_learn(datasets.load_iris(), return_X_y)


def load_ionosphere(*, return_X_y: bool = False) -> Dataset:
    """Ionosphere: 34 features of 351 radar returns, each good or bad.

    From Sigillito, Wing, Hutton and Baker (1989), through UCI. The second column is
    zero throughout; scikit-learn's ``StandardScaler`` leaves it at zero, whereas
    dividing by the standard deviation gives NaN.

    Parameters
    ----------
    return_X_y : bool, default=False
        Return only ``(data, target)``.

    Returns
    -------
    Bunch or tuple
        ``data`` (351, 34), ``target``, ``target_names``, ``feature_names``, ``DESCR``.

    Examples
    --------
    >>> import itlbook as itl
    >>> X, y = itl.datasets.load_ionosphere(return_X_y=True)
    >>> X.shape, int(y.sum())
    ((351, 34), 225)
    """
    arrays = read_bundled("ionosphere")
    return as_dataset(
        arrays["data"],
        arrays["labels"],
        "Ionosphere: 351 radar returns, each the real and imaginary parts of an "
        "autocorrelation at 17 lags. Good returns show structure in the ionosphere. "
        "Sigillito, Wing, Hutton and Baker (1989); UCI Machine Learning Repository, "
        "CC BY 4.0.",
        return_X_y,
        feature_names=[f"V{column}" for column in range(1, 35)],
    )


def load_balance_scale(*, return_X_y: bool = False) -> Dataset:
    """Balance Scale: which way does a beam tip, given two weights and two distances?

    The UCI set (after Siegler, 1976) holds every combination of four values from 1 to
    5, labelled by comparing the torques. This function generates the set by that rule.

    Parameters
    ----------
    return_X_y : bool, default=False
        Return only ``(data, target)``.

    Returns
    -------
    Bunch or tuple
        ``data`` (625, 4), ``target``, ``target_names``, ``feature_names``, ``DESCR``.

    Examples
    --------
    >>> import itlbook as itl
    >>> scale = itl.datasets.load_balance_scale()
    >>> scale.data[1].tolist(), str(scale.target_names[scale.target[1]])
    ([1.0, 1.0, 1.0, 2.0], 'right')
    """
    data = np.array(list(itertools.product(range(1, 6), repeat=4)), dtype=np.float64)
    torque = data[:, 0] * data[:, 1] - data[:, 2] * data[:, 3]
    return as_dataset(
        data,
        np.select([torque > 0, torque < 0], ["left", "right"], "balanced"),
        "Balance Scale: all 625 ways to hang a weight of 1 to 5 at a distance of 1 "
        "to 5 on each side of a beam, labelled by the side that falls. After Siegler "
        "(1976) and the UCI Machine Learning Repository.",
        return_X_y,
        feature_names=[
            "left weight",
            "left distance",
            "right weight",
            "right distance",
        ],
    )


def make_stripes(
    n_samples: int = 200, *, random_state: Seed = None
) -> tuple[Array, Indices]:
    r"""Two classes in five alternating stripes: the data of the paper's Fig. 3.

    Horizontally the classes are well apart but have several modes; vertically each
    has one mode, and they overlap. With :math:`U` uniform on [0, 1] and independent
    standard normal :math:`Z_1, Z_2`,

    .. math::
        s = \operatorname{round}(4U), \quad l = s \bmod 2, \quad
        x = (s + 0.1 Z_1,\ l + Z_2),

    and both columns are then standardised. The recipe is that of the code published
    with Sanchez Giraldo and Principe (2013).

    Parameters
    ----------
    n_samples : int, default=200
        At least 2.
    random_state : int, Generator, RandomState or None
        Seeds the sample.

    Returns
    -------
    X : ndarray of shape (n_samples, 2)
    y : ndarray of shape (n_samples,)
        The classes, 0 or 1.

    Examples
    --------
    >>> import itlbook as itl
    >>> X, y = itl.datasets.make_stripes(random_state=0)
    >>> X.shape, X.std(axis=0).round(6).tolist()
    ((200, 2), [1.0, 1.0])
    """
    n = check_count(n_samples, "n_samples", minimum=2)
    rng = check_rng(random_state)
    stripe = np.rint(4 * rng.random(n)).astype(np.intp)
    y = stripe % 2
    X = np.column_stack([stripe, y]) + rng.standard_normal((n, 2)) * [0.1, 1.0]
    return (X - X.mean(axis=0)) / X.std(axis=0), y
