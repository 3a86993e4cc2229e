"""Data that may not be redistributed: where it is kept, and how it is fetched."""

import os
import sys
import textwrap
import time
import warnings
from dataclasses import dataclass
from functools import partial
from multiprocessing.pool import ThreadPool
from pathlib import Path

import requests
from tqdm import tqdm

from itlbook._core.options import check_choice

with warnings.catch_warnings():
    # In a notebook without widgets, pooch's import of tqdm warns; text bars will do.
    warnings.filterwarnings("ignore", "IProgress not found")
    import pooch

# In seconds. Together they give up on a silent server after about 22.
_PAUSES = (0.0, 0.5, 1.0)  # before each attempt
_SILENCE = 5.0  # on any one connection
_FIRST_ANSWER = 7.0  # from looking up the host's name to its answer


@dataclass(frozen=True)
class RemoteFile:
    name: str
    url: str
    sha256: str

    @property
    def path(self) -> Path:
        return data_folder() / self.name

    @property
    def address(self) -> str:
        mirror = os.environ.get("ITLBOOK_MIRROR")
        return f"{mirror.rstrip('/')}/{self.name}" if mirror else self.url

    def is_intact(self) -> bool:
        return self.path.is_file() and pooch.file_hash(str(self.path)) == self.sha256


@dataclass(frozen=True)
class Remote:
    terms: str
    files: tuple[RemoteFile, ...]


_WEBKB = (
    "https://raw.githubusercontent.com/y3nk0/Graph-Based-TC/"
    "0f4f69fb844276cb3c94fa2de242de10b0d1972f/example/data/"
)
REMOTES = {
    "umist": Remote(
        "UMist faces (Graham and Allinson, 1998): 575 photographs of 20 people, at "
        "32 x 32 pixels. Published work must cite the authors. The owners allow images "
        "of two of the people (1a and 1e) to be published, and only with their "
        "permission. Do not publish or redistribute the others.",
        (
            RemoteFile(
                "umist_575_32x32.mat",
                "https://raw.githubusercontent.com/hyzhang98/AdaGAE/"
                "6d04946060bacd41ee31eba5c124887bca44f369/data/UMIST.mat",
                "247ce22f5aa04ea95e584756e9255f29b340ed43352b67a92daac724a2144b09",
            ),
        ),
    ),
    "webkb": Remote(
        "WebKB (Craven and others, 1998): 4,199 university web pages, collected by the "
        "World Wide Knowledge Base project at Carnegie Mellon University and stemmed "
        "by Cardoso-Cachopo (2007). The files carry no licence: use them for research, "
        "cite both sources, and do not redistribute them.",
        (
            RemoteFile(
                "webkb-train-stemmed.txt",
                _WEBKB + "webkb-train-stemmed.txt",
                "bcfab4aaab816ce289409b0ad7926f8a3c21bc4cd78dbfec1a2f394717db1f0d",
            ),
            RemoteFile(
                "webkb-test-stemmed.txt",
                _WEBKB + "webkb-test-stemmed.txt",
                "2ecc8135835fa2151080488524eaeda757e254160a93d21eac951b13357a0df9",
            ),
        ),
    ),
}


def data_folder() -> Path:
    """``$ITLBOOK_DATA`` if set, otherwise the user's cache. It is not created."""
    folder = os.environ.get("ITLBOOK_DATA") or pooch.os_cache("itlbook")
    return Path(folder).expanduser()


def _damage_report(file: RemoteFile, name: str) -> str:
    return (
        f"The data file {file.path} does not match its checksum: it is damaged, or "
        f"another version. Run `itlbook fetch {name}` to replace it."
    )


def fetched_paths(name: str) -> list[Path]:
    """The files of a fetched data set, each verified."""
    for file in REMOTES[name].files:
        if not file.path.is_file():
            raise FileNotFoundError(
                f"{file.path} is missing. Run `itlbook fetch {name}` to download it, "
                "or set ITLBOOK_DATA to a folder that holds it."
            )
        if not file.is_intact():
            raise ValueError(_damage_report(file, name))
    return [file.path for file in REMOTES[name].files]


def is_fetched(name: str) -> bool:
    """Whether a downloadable data set is on this machine, with the right checksum.

    It looks in ``$ITLBOOK_DATA`` if that is set, and otherwise in the user's cache.

    Parameters
    ----------
    name : {"umist", "webkb"}
        The data set.

    Returns
    -------
    bool

    Warns
    -----
    UserWarning
        If a file exists but is damaged. The result is then False.

    Examples
    --------
    >>> import itlbook as itl
    >>> if itl.datasets.is_fetched("umist"):
    ...     faces = itl.datasets.load_umist_faces()
    ... else:
    ...     faces = itl.datasets.load_orl_faces()
    >>> faces.images.ndim
    3
    """
    check_choice(name, "name", REMOTES)
    unusable = [file for file in REMOTES[name].files if not file.is_intact()]
    for file in unusable:
        if file.path.is_file():
            warnings.warn(_damage_report(file, name), stacklevel=2)
    return not unusable


def fetch(name: str, *, progress: bool = True) -> list[Path]:
    """Download a data set, as ``itlbook fetch NAME`` does, and show its terms of use.

    Files go to ``$ITLBOOK_DATA`` if that is set, and otherwise to the user's cache. A
    file is kept only if its SHA-256 checksum is correct, and is not downloaded again.
    Each download is tried up to three times. If ``$ITLBOOK_MIRROR`` is set, files are
    downloaded from ``$ITLBOOK_MIRROR/FILENAME``.

    Parameters
    ----------
    name : {"umist", "webkb"}
        The data set.
    progress : bool, default=True
        Show a progress bar. The terms of use are always printed to standard error.

    Returns
    -------
    list of Path
        The data set's files.

    Raises
    ------
    OSError
        If a download fails, arrives damaged or cannot be saved.

    Examples
    --------
    >>> import itlbook as itl
    >>> if itl.datasets.is_fetched("webkb"):  # then nothing is downloaded
    ...     assert len(itl.datasets.fetch("webkb")) == 2
    """
    check_choice(name, "name", REMOTES)
    for file in REMOTES[name].files:
        if not file.is_intact():
            if file.path.is_file():
                print(f"{file.path} is damaged; fetching it again.", file=sys.stderr)
            _download(file, progress)
    print(textwrap.fill(REMOTES[name].terms, 88), file=sys.stderr)
    return fetched_paths(name)


def _download(file: RemoteFile, progress: bool) -> None:
    folder, transfer = data_folder(), partial(_transfer, progress=progress)
    for pause in _PAUSES:
        time.sleep(pause)
        try:
            folder.mkdir(parents=True, exist_ok=True)
            checksum = f"sha256:{file.sha256}"
            pooch.retrieve(file.address, checksum, file.name, folder, None, transfer)
            return
        except (OSError, ValueError) as error:
            failure = error
    opening = f"Could not download {file.address}"
    if isinstance(failure, requests.ConnectionError | requests.Timeout):
        raise ConnectionError(f"{opening}: the server did not answer.") from failure
    if isinstance(failure, requests.RequestException):
        raise OSError(f"{opening}: {failure}.") from failure
    if isinstance(failure, ValueError):  # as pooch reports a wrong checksum
        raise OSError(f"{opening}: it did not match its checksum.") from failure
    raise OSError(
        f"{opening} to {folder} ({failure.strerror}); set ITLBOOK_DATA to use another "
        "folder."
    ) from failure


def _transfer(url: str, path: str, _pooch: None, *, progress: bool) -> None:
    # The timeout of requests does not cover looking up a name, and starts again for
    # each of the host's addresses. A thread can be abandoned at a deadline.
    with ThreadPool(1) as pool:
        options = {"stream": True, "timeout": _SILENCE}
        request = pool.apply_async(requests.get, [url], options)
        request.wait(_FIRST_ANSWER)
    if not request.ready():
        raise requests.Timeout(url)
    with request.get() as response, open(path, "wb") as file:
        response.raise_for_status()
        size = int(response.headers.get("Content-Length", 0))
        with tqdm(total=size, unit="B", unit_scale=True, disable=not progress) as bar:
            for chunk in response.iter_content(2**16):
                bar.update(file.write(chunk))
