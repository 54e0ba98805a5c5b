"""A minute's forecasts and warnings, as the JSON that `records` describes."""

from collections.abc import Iterator
from typing import NamedTuple

import msgspec
import numpy as np

from nextcast.models.compiled import Array
from nextcast.models.demand.bands import MEAN, P90, TOTAL
from nextcast.models.demand.channels import (
    CALLS_CHANNEL,
    NOW,
    SCREENS_CHANNEL,
    UNKNOWN_CLASS,
    by_class,
    with_total,
)
from nextcast.models.demand.congestion import CongestionWatch, minute_label
from nextcast.models.demand.forecaster import Outlook
from nextcast.models.demand.records import CLASSES, HORIZON_MINUTES, LINKS, Band
from nextcast.models.demand.rendering import DECIMALS, NO_COLUMN, Field, Template


class Published(NamedTuple):
    """A minute's records and their keys: cells, warnings, any pool, and the network last."""

    keys: list[bytes]
    values: list[bytes]


def publish(outlook: Outlook, complete: bool, watch: CongestionWatch) -> Published:
    cells, label = outlook.cells, minute_label(outlook.minute)
    rest = f',"time":"{label[:-1]}:00Z","complete":{"true" if complete else "false"}'
    start = f'{{"type":"forecast","id":"{label}'
    quoted = [msgspec.json.encode(cell).decode() for cell in cells]
    heads = [f'{start}/cell/{name[1:]},"scope":"cell","cell":{name}{rest}' for name in quoted]
    others = ["pool", "network"][len(cells) - len(outlook.bands) :]
    heads += [f'{start}/{scope}","scope":"{scope}","cell":null{rest}' for scope in others]
    forecasts = _TEMPLATE.render(heads, [_numbers(outlook), outlook.bands.reshape(len(heads), -1)])
    warnings = []
    if watch.capacities:
        for cell, p90s in zip(cells, outlook.bands[:, :, TOTAL, :, P90].tolist(), strict=False):
            warnings += watch.check(cell, outlook.minute, p90s)
    warnings += watch.end_minute(outlook.minute)
    forecasts[len(cells) : len(cells)] = map(msgspec.json.encode, warnings)
    keys = [cell.encode() for cell in cells] + [(w.cell or "").encode() for w in warnings]
    return Published(keys + [b""] * len(others), forecasts)


def _numbers(outlook: Outlook) -> Array:
    """All but the bands, [scope, number], in the order in which `_fields` names them."""
    unknown, total = (outlook.bands[:, :, k, :, MEAN].sum(-1) for k in (UNKNOWN_CLASS, TOTAL))
    fractions = [
        outlook.expected[:, :NOW, SCREENS_CHANNEL],
        outlook.expected[:, :NOW, CALLS_CHANNEL] * HORIZON_MINUTES,
        unknown / np.maximum(total, 1),
    ]
    observed = with_total(by_class(outlook.used)).reshape(len(total), -1)
    columns = [outlook.heads, observed, np.concatenate(fractions, 1) * 10**DECIMALS]
    numbers: Array = (np.concatenate(columns, 1) + 0.5).astype(np.int64)
    return numbers


def _fields() -> Iterator[Field]:
    observed = 2 + np.arange((TOTAL + 1) * len(LINKS)).reshape(-1, len(LINKS))
    fractions = observed.max() + 1 + np.arange(3 * len(HORIZON_MINUTES)).reshape(3, -1)
    shape = (len(HORIZON_MINUTES), TOTAL + 1, len(LINKS), len(Band.__struct_fields__))
    bands = fractions.max() + 1 + np.arange(np.prod(shape)).reshape(shape)
    yield from (Field(',"users":', 0), Field(',"active_users":', 1))
    yield Field(',"observed":{"downlink":', observed[TOTAL, 0])
    yield from (Field(',"uplink":', observed[TOTAL, 1]), Field(',"classes":{'))
    for name, (down, up) in zip(CLASSES, observed, strict=False):
        yield Field(f'"{name}":{{"downlink":', down, (down, up))
        yield from (Field(',"uplink":', up, (down, up)), Field("},", NO_COLUMN, (down, up)))
    yield Field('}},"horizons":[')
    for horizon, minutes in enumerate(HORIZON_MINUTES):
        yield from _traffic(
            f'{{"minutes":{minutes},', bands[horizon, TOTAL], (NO_COLUMN, NO_COLUMN)
        )
        for place, field in enumerate(("active_users", "voice_calls", "unknown_share")):
            text = f'{"" if place else "}"},"{field}":'
            yield Field(text, fractions[place, horizon], fraction=True)
        yield Field(',"classes":{')
        for name, numbers in zip(CLASSES, bands[horizon], strict=False):
            guards = numbers[0, MEAN], numbers[1, MEAN]
            yield from _traffic(f'"{name}":{{', numbers, guards)
            yield Field("}},", NO_COLUMN, guards)
        yield Field("}},")
    yield Field("]}")


def _traffic(opening: str, numbers: Array, guards: tuple[int, int]) -> Iterator[Field]:
    for link, band in zip(LINKS, numbers, strict=True):
        opening += f'"{link}":{{'
        for name, number in zip(Band.__struct_fields__, band, strict=True):
            yield Field(f'{opening}"{name}":', number, guards)
            opening = ","
        opening = "},"


_TEMPLATE = Template(list(_fields()))
