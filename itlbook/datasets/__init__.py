"""The book's data: bundled with the package, generated, or fetched on request.

Each ``load_*`` function returns a scikit-learn ``Bunch`` with ``data``, ``target``
(codes 0, 1, ...), ``target_names`` and ``DESCR``, or ``(data, target)`` when called
with ``return_X_y=True``. Only ``fetch`` uses the network.
"""

from itlbook.datasets._download import fetch, is_fetched
from itlbook.datasets._embeddings import load_definitions
from itlbook.datasets._faces import load_orl_faces, load_umist_faces
from itlbook.datasets._penguins import penguins_path
from itlbook.datasets._tables import (
    load_balance_scale,
    load_ionosphere,
    load_iris,
    load_wine,
    make_stripes,
)
from itlbook.datasets._text import load_reuters, load_webkb

__all__ = [
    "fetch",
    "is_fetched",
    "load_balance_scale",
    "load_definitions",
    "load_ionosphere",
    "load_iris",
    "load_orl_faces",
    "load_reuters",
    "load_umist_faces",
    "load_webkb",
    "load_wine",
    "make_stripes",
    "penguins_path",
]
