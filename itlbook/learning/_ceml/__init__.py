"""Conditional entropy metric learning."""

from typing import Any, Self

import numpy as np

from itlbook._core import options
from itlbook._core.arrays import as_numeric, check_table
from itlbook._core.frames import entry_labels, matching_order
from itlbook._core.memory import require_memory
from itlbook._core.parallel import Workers, one_thread
from itlbook._core.types import Array, Seed
from itlbook.learning._base import LinearMetricLearner
from itlbook.learning._ceml.problem import MAX_EXACT_ROWS, Problem, on_sphere
from itlbook.learning._ceml.space import Space, feature_space, shuffle_in_runs
from itlbook.learning._optimize import warn_unconverged
from itlbook.learning._robust import WILD, winsorized

_SOLVERS = ("auto", "lbfgs", "lowrank", "minibatch", "descent")
_MAX_DEFAULT_COMPONENTS = 256


class CEML(LinearMetricLearner):
    r"""Learn the linear map that minimises the conditional entropy of the labels.

    Conditional entropy metric learning solves

    .. math::

        \min_{A \in \mathbb{R}^{d \times p}} S_\alpha(K \circ L) - S_\alpha(K)
        \quad \text{subject to} \quad \operatorname{tr}(A^\top A) = p,

    where :math:`K_{ij} = \exp(-\|A^\top (x_i - x_j)\|^2 / 2\sigma^2)` and :math:`L` is
    the label kernel. The defaults adapt to the training set, and do not depend on the
    units of its features. To follow the paper, standardise X and use
    ``CEML(3, sigma=3**0.5, whiten=False, init="random")``.

    Parameters
    ----------
    n_components : int, default=None
        The dimension p of the output. None means d, but at most n - 1 and 256.
    alpha : float, default=1.01
        The order of the entropy, finite and above 0. High orders favour projections in
        which each class is one lump. Below 1, eigenvalues as small as rounding errors
        affect the entropy, so the gradient is less accurate.
    sigma : float, "auto" or None, default="auto"
        The bandwidth, in the units of the output. "auto" is 1.25 times the typical
        distance from a row to its k-th nearest neighbour, times the square root of the
        fraction of dimensions kept. Here k is 2% of the rows, and at least 5.
    whiten : bool or "auto", default="auto"
        Whether to whiten X first. In the new coordinates, differences between
        neighbours of the same class are equally large in all directions, the mean
        variance within classes is 1, and the trace constraint applies. "auto" clips
        outliers (see :ref:`api-robust`), then whitens. False uses X unchanged.
    init : {"auto", "random"} or array-like of shape (p, d), default="auto"
        The first starting point. "auto" is the identity or, for fewer components, the
        directions that best separate the class means. "random" is a Gaussian matrix. An
        array is interpreted like ``components_``, and rescaled to meet the constraint.
    solver : {"auto", "lbfgs", "lowrank", "minibatch", "descent"}, default="auto"
        - "lbfgs": L-BFGS on the exact objective. Time is cubic in n.
        - "lowrank": L-BFGS on a Nyström approximation of K, which is accurate for a few
          components, and warns otherwise. Time and memory are linear in n.
        - "minibatch": L-BFGS on the mean of the exact objective over a fixed random
          split into batches of up to 256 rows. Time and memory are linear in n.
        - "descent": the authors' gradient descent on the exact objective, computed
          to about five digits, for ``max_iter`` steps of ``step_size``.
        - "auto": "lbfgs" up to 1,024 rows, then "lowrank" if K has low rank, and
          "minibatch" otherwise.
    n_init : int, default=1
        The number of starting points. All but the first are random. The one with the
        lowest loss is kept; "lowrank" and "minibatch" compare them on 2,048 rows.
    max_iter : int, default=None
        The limit on iterations from each start. None means 500, or 150 for "descent".
    tol : float, default=1e-5
        L-BFGS stops when an iteration lowers the loss, in bits, by less than
        ``tol * max(loss, 1)``. Reaching ``max_iter`` first gives a
        ``ConvergenceWarning``. "descent" ignores ``tol``.
    step_size : float or (float, float), default=(0.5, 0.05)
        For "descent": a constant step, or the first and last steps of a linear
        schedule. The step multiplies the gradient in the paper's eq. (18), in nats.
    n_jobs : int, default=None
        The number of parallel workers for "lowrank" and "minibatch", as in joblib.
    random_state : int, Generator or RandomState, default=None
        Seeds the random starts and the sampling of rows. The defaults use no
        randomness up to 1,024 rows.
    progress : bool, default=False
        Show a progress bar on standard error.

    Attributes
    ----------
    components_ : ndarray of shape (p, d)
        The map, in the units of X, including any whitening.
    sigma_ : float
        The bandwidth used.
    solver_ : str
        The solver used.
    n_iter_ : int
        The number of iterations on the full data, for the best start.
    loss_curve_ : ndarray of shape (iterations + 1,)
        The solver's objective in bits, before those iterations and after each.
    n_features_in_ : int
        The number of features d.
    feature_names_in_ : ndarray of shape (d,)
        Their names, if X had column names.

    Notes
    -----
    The problem is not convex, so a start may end in a local minimum; with few
    components, raise ``n_init``. Sparse X stays sparse: only the transformed values of
    some rows are stored as a dense array. With more features than rows, the map is
    restricted to the span of the rows. When both exceed 1,024, whitening keeps only the
    class means and 256 leading directions.

    References
    ----------
    L. G. Sanchez Giraldo and J. C. Principe, "Information theoretic learning with
    infinitely divisible kernels", ICLR 2013, section IV-B.

    Examples
    --------
    >>> import itlbook as itl
    >>> X, y = itl.datasets.load_wine(return_X_y=True)
    >>> model = itl.CEML(n_components=2).fit(X, y)
    >>> model.transform(X).shape, model.solver_
    ((178, 2), 'lbfgs')
    >>> # The last loss is the conditional entropy of the labels, given the projection.
    >>> K = itl.gram(model.transform(X), sigma=model.sigma_)
    >>> bits = itl.conditional_entropy(itl.gram(y, "label"), given=K, alpha=1.01)
    >>> round(bits, 3) == round(float(model.loss_curve_[-1]), 3)
    True
    """

    def __init__(
        self,
        n_components: int | None = None,
        *,
        alpha: float = 1.01,
        sigma: float | str | None = "auto",
        whiten: bool | str = "auto",
        init: Any = "auto",
        solver: str = "auto",
        n_init: int = 1,
        max_iter: int | None = None,
        tol: float = 1e-5,
        step_size: float | tuple[float, float] = (0.5, 0.05),
        n_jobs: int | None = None,
        random_state: Seed = None,
        progress: bool = False,
    ) -> None:
        self.n_components = n_components
        self.alpha = alpha
        self.sigma = sigma
        self.whiten = whiten
        self.init = init
        self.solver = solver
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.step_size = step_size
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.progress = progress

    def fit(self, X: Any, y: Any) -> Self:
        """Learn the map from ``X``, (n, d), dense or sparse, and class labels ``y``."""
        X, classes = self._read_training_data(X, y)
        n, d = X.shape
        alpha = options.check_positive(self.alpha, "alpha")
        sigma = options.positive_or_auto(self.sigma, "sigma")
        tol = options.check_positive(self.tol, "tol", allow_zero=True)
        options.check_choice(self.whiten, "whiten", ("auto", True, False))
        options.check_choice(solver := self.solver, "solver", _SOLVERS)
        n_init = options.check_count(self.n_init, "n_init")
        limit = 150 if solver == "descent" else 500
        if self.max_iter is not None:
            limit = options.check_count(self.max_iter, "max_iter")
        first, last = self._check_step_size()
        init, p = self._check_init(min(d, n - 1, _MAX_DEFAULT_COMPONENTS))
        rng, workers = options.check_rng(self.random_state), Workers(self.n_jobs)

        in_order = n <= MAX_EXACT_ROWS and solver not in ("lowrank", "minibatch")
        order = np.arange(n) if in_order else shuffle_in_runs(classes, rng)
        # The loss is bounded, so only extreme outliers need to be clipped.
        X = winsorized(X, jump=WILD) if self.whiten else X
        parts = feature_space(X, classes, rescale=bool(self.whiten), rng=rng)
        space = Space(*parts, classes, order)
        r = space.basis.shape[1]
        require_memory(
            p * (d + 4 * n + (25 + n_init) * r),  # L-BFGS keeps some 25 copies of A
            f"CEML with {p:,} components of a {n:,} x {d:,} table",
            "Lower n_components.",
        )
        if self.whiten:
            space.whiten()
        sigma = sigma or space.bandwidth(p)
        if isinstance(init, str):
            starts = [space.leading_directions(p, rng)] if init == "auto" else []
        else:
            starts = [space.from_input_units(init.T, X)]
        starts += [rng.standard_normal((r, p)) for _ in range(len(starts), n_init)]
        if not starts[0].any():
            raise ValueError(
                "init maps every row of X to the same point, where the gradient "
                "vanishes; give nonzero weights to features that vary."
            )
        starts = [on_sphere(A) for A in starts]

        bar = Workers(progress=self.progress).bar("CEML")
        problem = Problem(space, alpha, sigma, workers, bar.update)
        # On small matrices the solvers alternate between NumPy's and SciPy's thread
        # pools, and the idle pool's spinning slows the other several times over.
        with bar, one_thread(n <= MAX_EXACT_ROWS or solver not in ("lbfgs", "descent")):
            if solver == "descent":
                best = problem.descend(starts, np.linspace(first, last, limit))
            else:
                best, solver = problem.minimize(starts, solver, limit, tol)
            problem.warn_if_unreliable(best.A, solver)
        if not best.converged:
            warn_unconverged("CEML", limit)
        self.components_ = (space.lift @ (space.basis @ best.A)).T
        self.sigma_, self.solver_ = sigma, solver
        self.loss_curve_, self.n_iter_ = np.array(best.losses), len(best.losses) - 1
        return self

    def _check_step_size(self) -> list[float]:
        steps = as_numeric(self.step_size, "step_size")
        if steps.shape not in ((), (2,)):
            raise ValueError(f"step_size must be a number or a pair; got {steps}.")
        return [options.check_positive(s, "step_size") for s in np.resize(steps, 2)]

    def _check_init(self, default: int) -> tuple[str | Array, int]:
        """The first start, and the number of components."""
        if isinstance(self.init, str) or self.init is None:
            options.check_choice(self.init, "init", ("auto", "random"))
            return str(self.init), self._check_size("n_components", default)
        init = check_table(as_numeric(self.init, "init"), "init", vector="row")
        shape = self._check_size("n_components", len(init)), self.n_features_in_
        if init.shape != shape:
            raise ValueError(
                f"init must have the shape of components_, {shape}; got {init.shape}."
            )
        labels = entry_labels(self.init), self._fitted_labels()
        return init[:, matching_order(*labels, "init", "X")], len(init)
