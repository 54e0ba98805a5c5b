"""The operator's tables: rates, capacities and byte counters."""

import csv
import io
import re
from collections.abc import Iterator
from pathlib import Path

import msgspec

from nextcast.models.demand.rates import Rate, usual_rate
from nextcast.models.demand.records import CLASSES, CellCounter, decode_counter
from nextcast.models.demand.settings import Capacities
from nextcast.models.errors import NextcastError

_SEPARATORS = ",;\t|"
_MOST_BYTES = 32 * 2**20
_HIGHEST_RATE = 1e13
_FACTORS = {"": 1, "k": 1e3, "m": 1e6, "g": 1e9}
_RATE = re.compile(r"([\d.,]+(?:e[+-]?\d+)?)([kmg]?)(?:bit/s|bits/s|bps|bit)?")
_IN_BYTES = re.compile("B(ps|/s)?$")
_IN_THOUSANDS = re.compile(r"[1-9]\d{0,2}((,\d{3})+|(\.\d{3}){2,})")
_HEADING = re.compile(r"(.*?)[\s_(\[]*(?:([kmg]?)(?:bit/s|bits/s|bps))?[)\]]?")


def read_rates(path: Path) -> dict[str, Rate]:
    """Columns app and class, then downlink and uplink, which default to the class's usual."""
    rates = {}
    for place, row in _rows(path, ("app", "class"), "app,class,downlink,uplink"):
        name = next((name for name in CLASSES if name == row["class"].casefold()), None)
        if name is None:
            raise NextcastError(
                f'{place}: "{row["class"]}" is no traffic class; use one of {", ".join(CLASSES)}'
            )
        down, up = _rate(row, "downlink", place), _rate(row, "uplink", place)
        usual = usual_rate(name)
        rates[row["app"]] = Rate(
            name, usual.downlink if down is None else down, usual.uplink if up is None else up
        )
    return rates


def read_capacities(path: Path) -> Capacities:
    """Columns cell and downlink, and perhaps uplink. An empty value sets no limit."""
    return {
        row["cell"]: (_rate(row, "downlink", place), _rate(row, "uplink", place))
        for place, row in _rows(path, ("cell", "downlink"), "cell,downlink,uplink")
    }


def read_counters(path: Path) -> list[CellCounter]:
    """JSON Lines, as on the topic."""
    counters = []
    with path.open(encoding="utf-8-sig", errors="replace") as lines:
        for number, line in enumerate(lines, 1):
            try:
                counters += [decode_counter(line)] if line.strip() else []
            except (msgspec.DecodeError, RecursionError) as error:
                raise NextcastError(
                    f"{path} line {number}: {error}; each line is a JSON object with cell, time, "
                    "seconds, bytes_down and bytes_up"
                ) from None
    return counters


def _rows(
    path: Path, required: tuple[str, str], example: str
) -> Iterator[tuple[str, dict[str, str]]]:
    """The rows under the header, with their places. The first required column is a unique name."""
    if path.stat().st_size > _MOST_BYTES:
        raise NextcastError(f"{path} is larger than {_MOST_BYTES >> 20} MB; is it the right file?")
    try:
        text = path.read_text("utf-8-sig")
        tables = [list(enumerate(_split(text, separator), 1)) for separator in _SEPARATORS]
    except (UnicodeDecodeError, csv.Error) as error:
        raise NextcastError(f"{path}: {error}; save it as CSV in UTF-8") from None
    for table in tables:
        for start, cells in table[:50]:  # a title may come before the header
            headings = [_heading(cell) for cell in cells]
            if set(required) <= {name for name, _ in headings}:
                return _under(path, headings, table[start:], required[0])
    raise NextcastError(f"{path}: found no header line; it should read {example}")


def _split(text: str, separator: str) -> Iterator[list[str]]:
    for cells in csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True):
        yield [cell.strip() for cell in cells]


def _heading(cell: str) -> tuple[str, str]:
    """A column's name and the prefix of its unit, as in "Downlink (Mbit/s)"."""
    match = _HEADING.fullmatch(cell[:100].casefold())
    return (match[1], match[2] or "") if match else ("", "")


def _under(
    path: Path, headings: list[tuple[str, str]], rows: list[tuple[int, list[str]]], key: str
) -> Iterator[tuple[str, dict[str, str]]]:
    for name, _ in headings:
        if name.startswith(("down", "up", "dl", "ul")) and name not in ("downlink", "uplink"):
            raise NextcastError(f'{path}: name the column "{name}" downlink or uplink, in bit/s')
    seen: dict[str, int] = {}
    for line, cells in rows:
        if not any(cells):
            continue
        place = f"{path} line {line}"
        if any(cells[len(headings) :]):
            raise NextcastError(f"{place}: more values than columns; quote any that hold a comma")
        row = dict.fromkeys((name for name, _ in headings), "")
        for (name, prefix), cell in zip(headings, cells, strict=False):
            row[name] = cell + prefix if cell[-1:].isdigit() else cell
        if not row[key]:
            raise NextcastError(f"{place}: the {key} is empty; name one or remove the line")
        if seen.setdefault(row[key], line) != line:
            raise NextcastError(f"{place}: line {seen[row[key]]} has the same {key}; keep one")
        yield place, row


def _rate(row: dict[str, str], column: str, place: str) -> int | None:
    """Bit/s, written as 1500000, 1,500,000, 1.5M or 1,5 Mbit/s."""
    if not (text := row.get(column, "")):
        return None
    problem = f'{place}: the {column} "{text}"'
    no_rate = NextcastError(f"{problem} is no bit rate; write it as 1500000, 1500k or 1.5M")
    match = _RATE.fullmatch("".join(text.split()).lower())
    if not match or _IN_BYTES.search(text):
        raise no_rate
    number, prefix = match.groups()
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}" if prefix else r"[1-9]\d{0,2}\.\d{3}", number):
        raise NextcastError(
            f"{problem} could hold thousands or decimals; write it as 1500k or 1.5M"
        )
    if _IN_THOUSANDS.fullmatch(number):
        number = re.sub("[.,]", "", number)
    try:
        rate = float(number.replace(",", ".")) * _FACTORS[prefix]
    except ValueError:
        raise no_rate from None
    if rate > _HIGHEST_RATE:
        raise NextcastError(f"{problem} is above 10 Tbit/s; check its unit")
    return round(rate)
