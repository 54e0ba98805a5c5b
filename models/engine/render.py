"""Choosing each prediction's items and writing its JSON, without a Python object per item."""

from typing import Any

import numpy as np

from nextcast.models.compiled import Array, compiled_in_place, copy_into
from nextcast.models.engine.clock import DAY
from nextcast.models.engine.observe import NOT_A_TARGET
from nextcast.models.engine.state import SLOTS
from nextcast.models.predictions import HORIZONS, LIST_LENGTH
from nextcast.models.texts import Texts, text_at

LONGEST_RECORD = 24_000  # bytes, were every character of every name escaped

# What callers learn of each prediction besides its JSON; `Step` explains the fields.
OUTCOME = np.dtype(
    [
        ("end", "i8"),
        ("position", "i8"),
        ("keys", "u4", (LIST_LENGTH,)),
        ("p", "f4", (LIST_LENGTH,)),
        ("within", "f4", (len(HORIZONS),)),
        ("slot_keys", "u4", (SLOTS,)),
        ("chances", "f4", (SLOTS + 1,)),
        ("history", "i4"),
        ("judged_model", "u4"),
        ("choices", "i4", (LIST_LENGTH,)),  # a slot, or SLOTS plus a place in the vocabulary
        ("rank", "i1"),
        ("scorer_rank", "i1"),
        ("by_model", "?"),
    ],
    align=True,
)


def as_array(text: str) -> Array:
    return np.frombuffer(text.encode(), np.uint8)


_ID, _TIME, _NEXT = as_array('{"id":"'), as_array('","time":"'), as_array('","next":[')
_APP, _CONTACT = (as_array(f'","kind":"{kind}","user":"') for kind in ("app", "contact"))
_SCORER = as_array('","source":"frequency-recency","model":"frequency-recency')
_LSTM = as_array('","source":"lstm","model":"')
_ITEM, _P = as_array('{"item":"'), as_array('","p":')
_MINUTE = as_array(f'],"within":{{"{HORIZONS[0]}":')
_FIVE, _QUARTER, _HOUR = (as_array(f',"{seconds}":') for seconds in HORIZONS[1:])
_END, _HEX, _ESCAPE = as_array("}}\n"), as_array("0123456789abcdef"), as_array("\\u00")


@compiled_in_place
def choose(
    states: Array,
    moments: Array,
    chances: Array,
    within: Array,
    suggested: Array,
    shares: Array,
    vocabulary_keys: Array,
    tag: int,
    outcomes: Array,
) -> None:
    """Pick each moment's best items, and judge the user's previous prediction by its event."""
    for index in range(len(moments)):
        moment, outcome = moments[index], outcomes[index]
        source = moment.scorer_chances[:] if moment.cold else chances[index]
        copy_into(source, outcome.chances)
        copy_into(moment.keys, outcome.slot_keys)
        for horizon in range(len(HORIZONS)):
            usual = moment.usual_within[horizon]
            outcome.within[horizon] = within[index, horizon] if len(within) else usual
        _pick_held(outcome, len(source) - 1)
        row = min(index, len(suggested) - 1)
        _add_suggestions(outcome, suggested[row], shares[row], vocabulary_keys)
        outcome.position, outcome.history = moment.position, moment.history
        outcome.by_model, outcome.scorer_rank = not moment.cold, moment.scorer_rank
        state = states[moment.row]
        outcome.judged_model = state.predicted_by
        state.predicted_by = 0 if moment.cold else tag
        rank = LIST_LENGTH
        for place in range(LIST_LENGTH):
            rank = place if state.predicted[place] == moment.key else rank
            state.predicted[place] = outcome.keys[place]
        outcome.rank = NOT_A_TARGET if moment.scorer_rank == NOT_A_TARGET else rank


@compiled_in_place
def _pick_held(outcome: Any, slots: int) -> None:
    """Positive floats order as their bits do, so the slot rides in the lowest ones."""
    bits, ceiling = outcome.chances[:].view(np.int32), np.int32(2**31 - 1)
    for place in range(LIST_LENGTH):
        best = np.int32(0)
        for slot in range(slots):  # given the constant, the compiler would not vectorise this
            tagged = np.int32(bits[slot] & -SLOTS | SLOTS - 1 - slot)
            best = max(best, tagged if tagged < ceiling else np.int32(0))
        ceiling, slot = best, SLOTS - 1 - int(best & SLOTS - 1)
        found = best >= SLOTS and outcome.slot_keys[slot] != 0
        outcome.choices[place] = slot
        outcome.keys[place] = outcome.slot_keys[slot] if found else 0
        outcome.p[place] = np.int32(best & -SLOTS).view(np.float32) if found else 0


@compiled_in_place
def _add_suggestions(outcome: Any, suggested: Array, shares: Array, keys: Array) -> None:
    for index in range(len(suggested)):
        p, key = outcome.chances[SLOTS] * shares[index], keys[suggested[index]]
        if p <= outcome.p[LIST_LENGTH - 1]:
            return
        held = False
        for slot in range(SLOTS):
            held |= outcome.slot_keys[slot] == key
        if held:
            continue
        place = LIST_LENGTH - 1
        while place and outcome.p[place - 1] < p:
            outcome.p[place], outcome.keys[place] = outcome.p[place - 1], outcome.keys[place - 1]
            outcome.choices[place] = outcome.choices[place - 1]
            place -= 1
        outcome.p[place], outcome.keys[place] = p, key
        outcome.choices[place] = SLOTS + suggested[index]


@compiled_in_place
def write_lines(
    moments: Array,
    outcomes: Array,
    numbers: Array,
    text_data: Array,
    text_starts: Array,
    vocabulary_data: Array,
    vocabulary_starts: Array,
    version: Array,
    calls: bool,
    out: Array,
    end: int,
) -> int:
    """Write JSON Lines into `out` from `end` on, while there is room. Returns how many."""
    users, vocabulary = Texts(text_data, text_starts), Texts(vocabulary_data, vocabulary_starts)
    for index in range(len(moments)):
        if end + LONGEST_RECORD > len(out):
            return index
        moment, outcome = moments[index], outcomes[index]
        end = _put(out, end, _ID)
        end = _put_hex(out, _put_hex(out, end, moment.id[0]), moment.id[1])
        end = _put(out, end, _CONTACT if calls else _APP)
        end = _put_text(out, end, text_at(users, moment.position))
        event = numbers[moment.position]
        end = _put_time(out, _put(out, end, _TIME), event.time, event.utc_offset)
        if moment.cold:
            end = _put(out, end, _SCORER)
        else:
            end = _put_text(out, _put(out, end, _LSTM), version)
        end = _put(out, end, _NEXT)
        for place in range(LIST_LENGTH):
            if not outcome.keys[place]:
                break
            if place:
                end = _put_character(out, end, ord(","))
            end, choice = _put(out, end, _ITEM), outcome.choices[place]
            if choice < SLOTS:
                start = moment.name_start[choice]
                end = _put_text(out, end, moment.pool[start : start + moment.name_length[choice]])
            else:
                end = _put_text(out, end, text_at(vocabulary, choice - SLOTS))
            end = _put_chance(out, _put(out, end, _P), outcome.p[place])
            end = _put_character(out, end, ord("}"))
        end = _put_chance(out, _put(out, end, _MINUTE), outcome.within[0])
        end = _put_chance(out, _put(out, end, _FIVE), outcome.within[1])
        end = _put_chance(out, _put(out, end, _QUARTER), outcome.within[2])
        end = _put_chance(out, _put(out, end, _HOUR), outcome.within[3])
        outcome.end = end = _put(out, end, _END)
    return len(moments)


@compiled_in_place
def _put(out: Array, end: int, piece: Array) -> int:
    for index in range(len(piece)):
        out[np.uint64(end + index)] = piece[index]
    return end + len(piece)


@compiled_in_place
def _put_character(out: Array, end: int, character: int) -> int:
    out[np.uint64(end)] = character
    return end + 1


@compiled_in_place
def _put_text(out: Array, end: int, text: Array) -> int:
    special = False
    for index in range(len(text)):
        out[np.uint64(end + index)] = text[index]
        special |= _needs_escape(text[index])
    if not special:
        return end + len(text)
    for byte in text:
        if _needs_escape(byte):
            end = _put_character(out, _put(out, end, _ESCAPE), _HEX[byte >> 4])
            end = _put_character(out, end, _HEX[byte & 15])
        else:
            end = _put_character(out, end, byte)
    return end


@compiled_in_place
def _needs_escape(byte: int) -> bool:
    return (byte < 32) | (byte == 34) | (byte == 92)  # controls, quote and backslash


@compiled_in_place
def _put_hex(out: Array, end: int, value: np.uint64) -> int:
    for digit in range(16):
        out[np.uint64(end + digit)] = _HEX[value >> np.uint64(60 - 4 * digit) & np.uint64(15)]
    return end + 16


@compiled_in_place
def _put_digits(out: Array, end: int, value: int, width: int, then: int) -> int:
    rest = np.uint64(value)
    for digit in range(width):
        out[np.uint64(end + width - 1 - digit)] = np.uint64(48) + rest % np.uint64(10)
        rest //= np.uint64(10)
    out[np.uint64(end + width)] = then
    return end + width + 1


@compiled_in_place
def _put_chance(out: Array, end: int, chance: float) -> int:
    """Five decimals, rounded down so that a list never sums to more than one."""
    end = _put_character(out, _put_character(out, end, ord("0")), ord("."))
    return _put_digits(out, end, min(max(int(chance * 100_000), 0), 99_999), 5, 0) - 1


@compiled_in_place
def _put_time(out: Array, end: int, time: int, utc_offset: int) -> int:
    """RFC 3339. Years are counted from March, in eras of 400, so that leap days come last."""
    days, of_day = divmod(time + utc_offset * 60_000, DAY)
    era, of_era = divmod(days + 719_468, 146_097)
    year = (of_era - of_era // 1460 + of_era // 36_524 - of_era // 146_096) // 365
    of_year = of_era - (365 * year + year // 4 - year // 100)
    month = (5 * of_year + 2) // 153
    end = _put_digits(out, end, era * 400 + year + (month >= 10), 4, ord("-"))
    end = _put_digits(out, end, (month + 2) % 12 + 1, 2, ord("-"))
    end = _put_digits(out, end, of_year - (153 * month + 2) // 5 + 1, 2, ord("T"))
    end = _put_digits(out, end, of_day // 3_600_000, 2, ord(":"))
    end = _put_digits(out, end, of_day // 60_000 % 60, 2, ord(":"))
    end = _put_digits(out, end, of_day // 1000 % 60, 2, ord("."))
    if of_day % 1000:
        end = _put_digits(out, end, of_day % 1000, 3, 0)
    if not utc_offset:
        return _put_character(out, end - 1, ord("Z"))
    end = _put_character(out, end - 1, ord("+") if utc_offset > 0 else ord("-"))
    end = _put_digits(out, end, abs(utc_offset) // 60, 2, ord(":"))
    return _put_digits(out, end, abs(utc_offset) % 60, 2, 0) - 1
