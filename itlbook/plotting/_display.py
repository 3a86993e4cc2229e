"""Tables, quotable numbers and sliders, as outputs of a notebook cell.

A script needs no IPython: it prints a table as Markdown, and only a slider's name.
"""

import base64
import html
import io
import sys
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from matplotlib import pyplot
from matplotlib.figure import Figure

# MyST-NB's mark for an output that is stored for quoting, and not shown.
_HIDDEN = "application/papermill.record/"
_FRAME_DPI = 150
_ON_INPUT = (
    "const box = this.closest('.itl-slider'), frames = box.querySelectorAll('img');"
    "frames.forEach((f, i) => f.style.display = i == this.value ? 'block' : 'none');"
    "const text = frames[this.value].dataset.value;"
    "box.querySelector('output').value = text;"
    "this.setAttribute('aria-valuetext', text);"
)


def _show(bundle: dict[str, str], metadata: dict[str, Any] | None = None) -> None:
    if "IPython" in sys.modules:
        from IPython.display import display

        display(bundle, raw=True, metadata=metadata)
    elif text := bundle.get("text/markdown", bundle.get("text/plain")):
        print(text)


def markdown_table(
    header: Sequence[Any], rows: Iterable[Sequence[Any]], *, align: bool = False
) -> str:
    """With `align`, the columns are padded so that it reads as plain text too."""
    lines = [header, ["---"] * len(header), *rows]
    if any(len(line) != len(header) for line in lines):
        raise ValueError(f"Each row must have {len(header)} cells, as header does.")
    cells = [[str(cell).replace("|", r"\|") for cell in line] for line in lines]
    if align:
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        cells = [list(map(str.ljust, line, widths)) for line in cells]
        cells[1] = ["-" * width for width in widths]
    return "\n".join(f"| {' | '.join(line)} |" for line in cells)


def table(header: Sequence[Any], rows: Iterable[Sequence[Any]]) -> None:
    """Show a table. Format numbers first; cells may hold Markdown and maths."""
    _show({"text/markdown": markdown_table(header, rows)})


def glue(key: str, text: str) -> None:
    """Store a formatted result, for prose to quote with the ``glue:text`` role."""
    if not isinstance(text, str):
        raise TypeError(f"text must be a string; format {text!r} to stable digits.")
    _show(
        {f"{_HIDDEN}text/plain": repr(text)},
        {"scrapbook": {"name": key, "mime_prefix": _HIDDEN}},
    )


def slider(
    draw: Callable[[Any], Figure],
    values: Iterable[Any],
    *,
    label: str,
    alt: str,
    start: int = 0,
) -> None:
    """Show the figures ``draw(value)`` behind a slider that needs no server.

    `label` names the parameter in plain text, `alt` describes the picture, and `start`
    is the index of the first frame shown. `draw` may return the same figure each time,
    updated, which is faster than making a new one.
    """
    values = list(values)
    texts = [f"{value:.3g}" for value in values]
    label, alt = html.escape(label), html.escape(alt)
    frames = [
        f'<img alt="{alt} ({label} = {text})" data-value="{text}" '
        f'style="display:{"block" if index == start else "none"};margin:auto;'
        f'max-width:100%" {_image_attributes(draw(value))}>'
        for index, (value, text) in enumerate(zip(values, texts, strict=True))
    ]
    control = (
        '<label style="display:flex;gap:1em;align-items:center;margin:.6em auto;'
        f'max-width:32em"><span>{label}</span><input type="range" min="0" '
        f'max="{len(values) - 1}" value="{start}" aria-label="{label}" '
        f'aria-valuetext="{texts[start]}" autocomplete="off" '
        f'style="flex:1;min-width:5em" oninput="{_ON_INPUT}">'
        f'<output style="min-width:4em">{texts[start]}</output></label>'
    )
    _show(
        {
            "text/html": f'<div class="itl-slider">{"".join(frames)}{control}</div>',
            "text/plain": f"<Slider over {label}>",
        }
    )


def _image_attributes(figure: Figure) -> str:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="webp", dpi=_FRAME_DPI, pil_kwargs={"quality": 80})
    pyplot.close(figure)
    data = base64.b64encode(buffer.getvalue()).decode()
    width = round(100 * figure.get_figwidth())
    return f'width="{width}" src="data:image/webp;base64,{data}"'
