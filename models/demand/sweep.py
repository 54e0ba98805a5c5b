"""The pass over all phones that ends a minute and adds up each cell's demand."""

from nextcast.models.compiled import Array, compiled_in_place, inlined, prefetch
from nextcast.models.demand.channels import ACTIVE, NOW, USERS
from nextcast.models.demand.phones import PRESENT_MS, book, fade
from nextcast.models.demand.terms import Moment, add_expected
from nextcast.models.demand.vectors import add_product

_AHEAD = 8  # phones, for which rows are fetched into the processor's cache ahead of their turn
_CACHE_LINE = 64


@compiled_in_place
def sweep(
    phones: Array, moment: Moment, weights: Array, used: Array, expected: Array, heads: Array
) -> None:
    """Finish `used` [cell, channel]; add up `expected` [cell, horizon, channel] and `heads`."""
    now = moment.time
    for row in range(len(phones)):
        last = len(phones) - 1
        _fetch(phones, min(row + 2 * _AHEAD, last))
        coming = phones[min(row + _AHEAD, last)]
        _fetch(expected, coming.cell)
        _fetch(heads, coming.cell)
        if coming.booked < coming.screen_until:
            _fetch(used, coming.cell)
        phone = phones[row]
        if not phone.last_arrival or phone.seen <= now - PRESENT_MS:
            continue
        book(phone, now, moment.apps, used)
        fade(phone)
        heads[phone.cell, USERS] += 1
        if now < phone.screen_until:
            heads[phone.cell, ACTIVE] += 1
            add_product(expected[phone.cell, NOW], 1, (moment.prices[phone.app],))
        if now < phone.call_until:
            add_product(expected[phone.cell, NOW], 1, (moment.call,))
        add_expected(phone, moment, weights, expected[phone.cell])


@inlined
def _fetch(table: Array, row: int) -> None:
    size = table.strides[0]
    for offset in range(0, size, _CACHE_LINE):
        prefetch(table.ctypes.data + row * size + offset)
