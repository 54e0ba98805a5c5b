"""Ids, names and keywords, as typing and spreadsheets leave them."""

import re
import unicodedata
from decimal import Decimal

import polars as pl

from nextcast.producers.logs.values.distinct import repair

ROUNDED = r"^\d(?:[.,]\d+)?[eE]\+\d+$"  # what is left of this form after `tidy` has lost digits
_ABSENT = r"null|NULL|Null|nan|NaN|N/A|n/a|\\N|#N/A|#[A-Z/0]+[!?]"
_ABSENT_UNLESS_A_USER = ("NA", "None")  # as R and Python write it; a user's initials, too
# How exports keep leading zeros and plus signs from spreadsheets, and single quotes.
_GUARDED = r"""="([^"]*)"|'(.*)'|'([0-9]+|[=+@-].*)"""
_FLOAT = r"\d+[.,]0|\d(?:[.,]\d+)?[eE]\+\d\d?"
_UNTIDY = rf"[^ -~]|^ | $|^(?:{_ABSENT}|{_FLOAT}|{_GUARDED}|NA|None|)$"
_INVISIBLE = dict.fromkeys(map(ord, "\0\u200b\u200e\u200f\u202a\u202b\u202c\u2066\u2069\ufeff"))
_SPACES = dict.fromkeys(map(ord, "\xa0\u2007\u202f"), " ")


def tidy(texts: pl.Series) -> pl.Series:
    """One spelling for each name, and null for an absent one. Leading zeros stay."""
    if not texts.unique().str.contains(_UNTIDY).any():
        return texts
    texts = repair(texts, texts.str.contains(_UNTIDY), _tidy)
    return texts if texts.name == "user" else texts.replace(_ABSENT_UNLESS_A_USER, None)


def keyword(text: str) -> str:
    """A column name or a word such as "Out", less its case, accents and punctuation."""
    letters = unicodedata.normalize("NFKD", text).casefold()
    return "".join(filter(str.isalnum, letters))


def _tidy(text: str) -> str | None:
    text = unicodedata.normalize("NFC", text.translate(_INVISIBLE | _SPACES)).strip()
    if not text or re.fullmatch(_ABSENT, text):
        return None
    if guarded := re.fullmatch(_GUARDED, text):
        return "".join(guarded.groups("")) or None
    if re.fullmatch(r"[\uff10-\uff19]+", text):
        return unicodedata.normalize("NFKC", text)
    if re.fullmatch(_FLOAT, text, re.ASCII):
        number = Decimal(text.replace(",", "."))
        lost_digits = int(number.as_tuple().exponent) > 0 and number > 10**6
        if number == number.to_integral_value() and not lost_digits:
            return str(int(number))
    return text
