"""JSON documents that hold a list of rows, perhaps between a title and a footer."""

import re
from typing import Any

import msgspec

from nextcast.producers.logs.tables.table import NotALog, Table, table_of
from nextcast.producers.logs.tables.text import Text

_OPENING = re.compile(r'(?m)^[ \t]*(?:\[\s*)?\{\s*"[^"]')
_LIST_OR_INDENTED = re.compile(r"[ \t]*(?:\[|\{[ \t]*\n)")
_AROUND_A_LIST = re.compile(r'[ \t]*\{(?:(?!"time")[^\[\n]){0,1000}\[\s*\{')
_OBJECT_LINE = re.compile(r"(?m)^[ \t]*\{.*\}[ ,]*$")


def document_table(text: Text) -> Table | None:
    """None for JSON Lines, and for text that is not JSON."""
    if not _is_document(text.head):
        return None
    document = read_document(text, list[dict[str, Any]] | dict[str, Any])
    if isinstance(document, dict):
        lists = [v for v in document.values() if isinstance(v, list) and v]
        lists = [rows for rows in lists if all(isinstance(row, dict) for row in rows)]
        if len(lists) > 1:
            raise NotALog(f"{text.source.name}: holds several lists; give each its own file")
        document = lists[0] if lists else [document]
    keys = list(dict.fromkeys(key for row in document for key in row))
    return table_of(keys, list(enumerate(document, 1)), "record")


def read_document(text: Text, shape: Any) -> Any:
    whole = text.whole()
    start = opening.start() if (opening := _OPENING.search(whole)) else 0
    end = max(whole.rfind("}"), whole.rfind("]")) + 1
    try:
        return msgspec.json.decode(whole[start:end], type=shape)
    except (msgspec.DecodeError, RecursionError) as error:
        raise NotALog(
            f"{text.source.name}: cannot be read as JSON ({error}); "
            "check that it is whole, or write one object to a line"
        ) from error


def _is_document(head: str) -> bool:
    if not (opening := _OPENING.search(head)):
        return False
    if _LIST_OR_INDENTED.match(head, opening.start()):
        return True
    return bool(_AROUND_A_LIST.match(head, opening.start())) and len(_OBJECT_LINE.findall(head)) < 2
