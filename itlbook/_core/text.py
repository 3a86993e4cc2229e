"""Parsing the text in a table, and refusing text that is probably not a label."""

import re
import unicodedata
from collections import Counter
from contextlib import suppress
from datetime import datetime, time
from typing import Any

from itlbook._core.frames import Column

FEW_VALUES = 10  # so few codes, such as "1" to "5" or "10-19", make good labels

# How files spell a gap, and the truth values.
_GAPS = "", "na", "n/a", "#n/a", "#na", "<na>", "nan", "-nan", "nat", "null", "none"
_WORDS = dict.fromkeys(_GAPS) | {"true": True, "false": False}

_NAMES = (
    "january february march april may june july august september sept october "
    "november december monday tuesday wednesday thursday friday saturday sunday"
)
_CALENDAR = "|".join(f"{name}|{name[:3]}" for name in _NAMES.split())
_CURRENCY = r"usd|eur|gbp|jpy|cny|inr|chf|cad|aud|kr|rs(?=[. ])|[a-z]{1,2}(?=\$)"
# The only words that come before the number in a quantity; "A12" and "row 5" are codes.
_PREFIX = re.compile(rf"(?<![a-z])(?:{_CALENDAR}|{_CURRENCY})(?![a-z])")
_NUMBER = re.compile(r"[-+]?\d+(?:[.,'\s]\d+)*")
_DATE = re.compile(rf"\d[-/.]\d+[-/.]\d|\d:\d\d|^\d{{4}}-\d\d$|{_CALENDAR}", re.I)
_RANK_OR_RANGE = re.compile(r"\d+(st|nd|rd|th)?|.*\d\w? ?(-|–|to) ?\W?\d.*")
_MOST_UNITS = 5  # different words in a column; addresses and hashes have many more


def cast(value: Any) -> Any:
    """The missing value, boolean, number, or ISO 8601 date or time in a string.

    pandas and polars leave different columns of one file as text, and each guesses the
    format of a date in its own way. Python's own casts guess nothing.
    """
    if not isinstance(value, str):
        return value
    text = value.strip()
    with suppress(ValueError):
        # The casts would also take codes such as 20240101-01, 10-19 and 1_2.
        if text[4:5] == text[7:8] == "-":
            return datetime.fromisoformat(text)
        if text[2:3] == ":":
            return time.fromisoformat(text)
        if "_" not in text and text.lower() not in _WORDS:
            return int(text) if text.isdecimal() else float(text)
    return _WORDS.get(text.lower(), value)


def refuse_misspelt_labels(distinct: list[Any], where: str) -> None:
    """Refuse labels that differ only where a reader cannot see it."""
    spellings: dict[str, str] = {}
    for label in distinct:
        if isinstance(label, str) and (key := label.strip()):
            other = spellings.setdefault(unicodedata.normalize("NFC", key), label)
            if other != label:
                remedy = "normalize('NFC')" if key != other.strip() else "strip()"
                raise ValueError(
                    f"{where} holds both {other!a:.40} and {label!a:.40}. If they "
                    f"are one label, clean the text, as with pandas' str.{remedy}; if "
                    "not, give it a categorical type."
                )


def spells_quantities(distinct: list[Any]) -> bool:
    """Whether most values are like 1,5 or $1,200 or 70 kg or 5-Jan-24."""
    step = 1 + len(distinct) // 1000
    some = [str(value).strip().lower() for value in distinct[::step]]
    shapes = {text: _NUMBER.sub("0", _PREFIX.sub("", text)) for text in some}
    shapes = {text: shape for text, shape in shapes.items() if re.match(r"\W*0", shape)}
    units = set(re.findall(r"[^\W\d]+", " ".join(shapes.values())))
    if len(units) > _MOST_UNITS or "_" in units:
        return False
    if len(distinct) > FEW_VALUES:
        return 2 * len(shapes) > len(some)
    # A few values must have one format, and must not be ranks or ranges such as 10-19.
    formats = Counter(
        shape
        for text, shape in shapes.items()
        if _DATE.search(text) or not _RANK_OR_RANGE.fullmatch(text)
    )
    return max(formats.values(), default=0) >= max(3, len(some) / 2)


def how_to_convert(column: Column, table: str, examples: list[str]) -> str:
    """The lines that turn a column of text into quantities, or into labels."""
    series = f"{table}[{column.name!r}]" if isinstance(column.name, str) else table
    mark = "," if any(re.search(r",\d\d?\b", text) for text in examples) else "."
    junk, comma = rf"r'[^-\d{mark}]', ''", ".str.replace(',', '.')" * (mark == ",")
    if column.is_polars:
        dates, labels = f"{series}.str.to_datetime()", f"{series}.cast(pl.Categorical)"
        numbers = f"{series}.str.replace_all({junk}){comma}.cast(float, strict=False)"
    else:
        series = f"pd.Series({table})" if series == table else series
        dates, labels = f"pd.to_datetime({series})", f"{series}.astype('category')"
        digits = f"{series}.astype(str).str.replace({junk}, regex=True){comma}"
        numbers = f"pd.to_numeric({digits}, errors='coerce')"
    if any(map(_DATE.search, examples)):
        convert = f"`{dates}`, with format= if that fails or the day comes first"
    else:
        convert = f"`{numbers}`, if all have one unit and the decimal mark is {mark!r}"
    return f"Convert it with {convert}. If it holds labels, say so with `{labels}`."
