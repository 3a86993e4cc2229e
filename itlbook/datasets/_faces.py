"""Photographs of faces: ORL, which is bundled, and UMist, which is fetched."""

from typing import Any

from numpy.typing import NDArray
from scipy.io import loadmat

from itlbook.datasets._bunch import Dataset, as_dataset, read_bundled
from itlbook.datasets._download import REMOTES, fetched_paths


def _as_faces(
    pixels: NDArray[Any], people: NDArray[Any], description: str, return_X_y: bool
) -> Dataset:
    data = pixels.reshape(len(pixels), -1) / 255
    images = data.reshape(pixels.shape)
    return as_dataset(data, people, description, return_X_y, images=images)


def load_orl_faces(*, return_X_y: bool = False) -> Dataset:
    """200 photographs of 22 people from the ORL Database of Faces, at 56 x 46.

    Each person appears 7 to 10 times. This is a part of the database of Samaria and
    Harter (1994), at half its resolution. Credit AT&T Laboratories Cambridge when
    you use the images.

    Parameters
    ----------
    return_X_y : bool, default=False
        Return only ``(data, target)``.

    Returns
    -------
    Bunch or tuple
        ``data`` (200, 2576), grey levels in [0, 1]; ``images`` (200, 56, 46), the
        same pixels; ``target``; ``target_names``, the database's subject numbers;
        ``DESCR``.

    Examples
    --------
    >>> import itlbook as itl
    >>> faces = itl.datasets.load_orl_faces()
    >>> faces.images.shape, len(faces.target_names)
    ((200, 56, 46), 22)
    """
    arrays = read_bundled("orl_faces")
    return _as_faces(
        arrays["images"],
        arrays["people"],
        "ORL faces: 200 photographs of 22 people, reduced to 56 x 46 pixels, from the "
        "Database of Faces (Samaria and Harter, 1994). Credit: AT&T Laboratories "
        "Cambridge.",
        return_X_y,
    )


def load_umist_faces(*, return_X_y: bool = False) -> Dataset:
    """The 575 UMist photographs of 20 people, at 32 x 32. Run ``itlbook fetch`` first.

    Each person turns from profile to frontal view (Graham and Allinson, 1998). Ten
    images are exact copies of others, so remove them before splitting the data. The
    owners restrict publication of the images.

    Parameters
    ----------
    return_X_y : bool, default=False
        Return only ``(data, target)``.

    Returns
    -------
    Bunch or tuple
        ``data`` (575, 1024), grey levels in [0, 1]; ``images`` (575, 32, 32), the
        same pixels; ``target``, ``target_names``, ``DESCR``.

    Raises
    ------
    FileNotFoundError
        If the data have not been fetched. This function never downloads.
    ValueError
        If the file does not match its checksum.

    Examples
    --------
    >>> import itlbook as itl
    >>> if itl.datasets.is_fetched("umist"):
    ...     assert itl.datasets.load_umist_faces().data.shape == (575, 1024)
    """
    (path,) = fetched_paths("umist")
    arrays = loadmat(path)
    pixels = arrays["X"].reshape(-1, 32, 32).transpose(0, 2, 1)  # MATLAB's order
    return _as_faces(pixels, arrays["Y"].ravel(), REMOTES["umist"].terms, return_X_y)
