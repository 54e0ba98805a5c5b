"""Fills one JSON template with many rows of numbers, with no Python object for each."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from nextcast.models.compiled import Array, compiled_in_place
from nextcast.models.texts import Texts, pack, text_at

DECIMALS = 3
NO_COLUMN = -1
_ROWS_AT_ONCE = 64  # their text stays in the processor's cache
_LONGEST_NUMBER = 21
_WORD = 8  # bytes: text is written a word at a time, each over the unused end of the last
_TEXT_WORDS = 6
_FOUR_DIGITS = np.array([f"{number:04}" for number in range(10_000)], "S4").view("<u4")
_DIGIT_COUNTS = np.array([len(str(number)) for number in range(10_000)], np.uint8)


class Field(NamedTuple):
    """A text and the number after it. It is left out if both of its guard columns are zero."""

    text: str
    column: int = NO_COLUMN
    guards: tuple[int, int] = (NO_COLUMN, NO_COLUMN)
    fraction: bool = False  # the number has been multiplied by ten to the power of DECIMALS


_FIELD = np.dtype(
    [
        ("words", "<u8", (_TEXT_WORDS,)),
        ("length", "i4"),
        ("closes", "?"),  # a bracket, before which a comma is dropped
        ("column", "i4"),
        ("guards", "i4", (2,)),
        ("fraction", "?"),
    ],
    align=True,
)


class Template:
    def __init__(self, fields: Sequence[Field]) -> None:
        self._fields = np.zeros(len(fields), _FIELD)
        for place, (text, *rest) in enumerate(fields):
            words = np.frombuffer(text.encode().ljust(_TEXT_WORDS * _WORD), "<u8")
            self._fields[place] = words, len(text), text[0] in "}]", *rest
        self._longest = len(fields) * (_TEXT_WORDS * _WORD + _LONGEST_NUMBER)

    def render(self, heads: list[str], columns: Sequence[Array]) -> list[bytes]:
        """Each head, and after it the template with its row of these whole-number columns."""
        records = []
        for first in range(0, len(heads), _ROWS_AT_ONCE):
            part = slice(first, first + _ROWS_AT_ONCE)
            texts, rows = pack(heads[part]), np.concatenate([block[part] for block in columns], 1)
            out = np.empty(len(texts.data) + self._longest * len(rows) + _WORD, np.uint8)
            words: Array = np.ndarray(len(out) - _WORD, "<u8", out, strides=(1,))
            ends = np.zeros(len(rows) + 1, np.int64)
            _write(*texts, rows, self._fields, out, words, ends)
            data = out.data
            records += [data[a:b].tobytes() for a, b in pairwise(ends.tolist())]
        return records


@compiled_in_place
def _write(
    heads: Array, starts: Array, rows: Array, fields: Array, out: Array, words: Array, ends: Array
) -> None:
    """`words[n]` is the word that starts at `out[n]`."""
    end = 0
    for index in range(len(rows)):
        row = rows[index]
        for byte in text_at(Texts(heads, starts), index):
            out[np.uint64(end)] = byte
            end += 1
        for field in fields:
            guard, other = field.guards[0], field.guards[1]
            if guard != NO_COLUMN and not row[guard] | row[other]:
                continue
            if field.closes and out[end - 1] == ord(","):
                end -= 1
            for word in range(_TEXT_WORDS):
                words[np.uint64(end + word * _WORD)] = field.words[word]
            end += field.length
            if field.fraction:
                whole, part = divmod(max(row[field.column], 0), 10**DECIMALS)
                end = _put_number(words, end, whole)
                out[end] = ord(".")
                end = _put_digits(words, end + 1, part, DECIMALS)
            elif field.column != NO_COLUMN:
                end = _put_number(words, end, max(row[field.column], 0))
        ends[index + 1] = end


@compiled_in_place
def _put_number(words: Array, end: int, value: int) -> int:
    if value < 10**8:
        return _put_digits(words, end, value, 1)
    if value < 10**16:
        end = _put_digits(words, end, value // 10**8, 1)
    else:
        end = _put_digits(words, end, value // 10**16, 1)
        end = _put_digits(words, end, value // 10**8 % 10**8, 8)
    return _put_digits(words, end, value % 10**8, 8)


@compiled_in_place
def _put_digits(words: Array, end: int, value: int, least: int) -> int:
    """Write a number of up to eight digits, with leading zeros to make at least so many."""
    high, low = np.uint64(value) // np.uint64(10_000), np.uint64(value) % np.uint64(10_000)
    digits = np.uint64(_FOUR_DIGITS[high]) | np.uint64(_FOUR_DIGITS[low]) << np.uint64(32)
    count: int = max(int(_DIGIT_COUNTS[high if high else low]) + (4 if high else 0), least)
    words[np.uint64(end)] = digits >> np.uint64(8 * (_WORD - count))
    return int(end + count)
