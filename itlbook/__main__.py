"""The ``itlbook`` command. It exits with 1 if work fails, and 2 on bad usage."""

import argparse
import signal
import sys
import tempfile
from collections.abc import Callable, Collection, Sequence
from functools import partial
from pathlib import Path
from types import FrameType
from typing import Any

import pooch

from itlbook import __version__
from itlbook.datasets._download import REMOTES, fetch

_PAPER = ("fig2a", "fig2b", "fig3", "table1")
_RESULTS = (*_PAPER, "text")
_SIGNALLED = 128  # plus the signal's number, as shells report it


def _one_of(names: Collection[str]) -> Callable[[str], str]:
    # Before Python 3.12, argparse's own `choices` rejects an empty list of names.
    def name(text: str) -> str:
        if text not in names:
            listed = ", ".join(names)
            raise argparse.ArgumentTypeError(f"{text!r} is not one of {listed}")
        return text

    return name


def _seed(text: str) -> int:
    if not (text.isdecimal() and int(text) < 2**32):
        raise argparse.ArgumentTypeError(
            f"{text!r} is not a whole number from 0 to {2**32 - 1}"
        )
    return int(text)


def _jobs(text: str) -> int:
    if not (text == "-1" or (text.isdecimal() and int(text) > 0)):
        raise argparse.ArgumentTypeError(
            f"{text!r} is not a number of processes: 1 or more, or -1 for all cores"
        )
    return int(text)


def _reproduce(options: argparse.Namespace) -> None:
    # Here, so that --help need not wait for matplotlib.
    import matplotlib

    from itlbook import experiments, plotting
    from itlbook.experiments import text

    out = options.out
    try:  # now, and not after minutes of work
        out.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=out).close()
    except OSError as error:
        raise OSError(
            f"Cannot write to the folder {out} ({error.strerror}); choose another "
            "with --out."
        ) from error
    matplotlib.use("agg")  # files need no window
    plotting.use_style()
    workers = {"n_jobs": options.jobs, "progress": options.progress}
    calls: dict[str, Callable[..., Any]] = {
        "fig2a": partial(experiments.fig2a, **workers),
        "fig2b": experiments.fig2b,
        "fig3": experiments.fig3,
        "table1": partial(experiments.table1, **workers),
        "text": partial(text.tables, **workers),
    }
    for name in dict.fromkeys(options.names or _PAPER):
        result = calls[name](seed=options.seed)
        print(f"{result}\n\nWrote", ", ".join(map(str, result.save(out))), end="\n\n")


def _fetch(options: argparse.Namespace) -> None:
    pooch.get_logger().setLevel("WARNING")  # or it announces every attempt
    for name in dict.fromkeys(options.names or REMOTES):
        try:
            paths = fetch(name, progress=options.progress)
        except OSError as error:
            if not options.optional:
                raise
            print(f"{error} Continuing without this data set.", file=sys.stderr)
            if isinstance(error, ConnectionError):
                return  # the other files are on the same server
        else:
            print(f"{name}: verified", ", ".join(map(str, paths)))


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="itlbook", description="Recompute the book's results, or fetch its data."
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", required=True)

    reproduce = commands.add_parser(
        "reproduce",
        help="recompute published figures and tables",
        description="Recompute published results. Each writes its numbers to NAME.csv, "
        "their settings, versions and units to NAME.json, and its figure to "
        "NAME.png, replacing earlier files.",
    )
    reproduce.set_defaults(run=_reproduce)
    reproduce.add_argument(
        "--out",
        type=Path,
        default="results",
        metavar="DIR",
        help="the folder to write to, created if necessary (default: %(default)s)",
    )
    reproduce.add_argument(
        "--seed",
        type=_seed,
        default=0,
        help="seeds the samples, splits and starts (default: 0, as in the book)",
    )
    reproduce.add_argument(
        "--jobs",
        type=_jobs,
        default=-1,
        metavar="N",
        help="how many processes; results do not depend on it (default: all cores)",
    )

    download = commands.add_parser(
        "fetch",
        help="download the data that cannot be bundled",
        description="Download data to $ITLBOOK_DATA, or else to the user's cache.",
    )
    download.set_defaults(run=_fetch)
    download.add_argument(
        "--optional",
        action="store_true",
        help="if a download fails, print a one-line message and exit with 0",
    )

    for command, names, default in [
        (reproduce, _RESULTS, "all but text"),
        (download, tuple(REMOTES), "all"),
    ]:
        command.add_argument(
            "names",
            nargs="*",
            type=_one_of(names),
            metavar="NAME",
            help=f"any of {', '.join(names)} (default: {default})",
        )
        command.add_argument(
            "--no-progress", dest="progress", action="store_false", help="show no bars"
        )
    return parser


def _terminate(number: int, frame: FrameType | None) -> None:
    # Exiting immediately would orphan the workers; an exception lets joblib stop them.
    sys.exit(_SIGNALLED + number)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit code."""
    options = _parser().parse_args(arguments)
    handler = signal.signal(signal.SIGTERM, _terminate)
    try:
        options.run(options)
    except (OSError, MemoryError) as error:
        print(f"itlbook: error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("itlbook: interrupted", file=sys.stderr)
        return _SIGNALLED + signal.SIGINT
    finally:
        signal.signal(signal.SIGTERM, handler)
    return 0


if __name__ == "__main__":
    sys.exit(main())
