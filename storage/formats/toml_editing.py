"""Changes to a TOML document that leave its comments and its spelling alone."""

from difflib import SequenceMatcher
from typing import Any

import tomlkit
from tomlkit.items import AoT

Fields = dict[str, Any]


def edited(text: str, old: Fields, new: Fields) -> str:
    """`old` is what `text` says, with its keys in lower case."""
    document = tomlkit.parse(text)
    _update(document, old, new)
    return tomlkit.dumps(document)


def _update(table: Any, old: Fields, new: Fields) -> Any:
    spelt = {key.lower(): key for key in table}
    for key in old.keys() - new.keys():
        table.pop(spelt.get(key), None)
    for key, value in new.items():
        if key in spelt and isinstance(table[spelt[key]], AoT):
            _update_each(table[spelt[key]], old[key], value)
        elif value != old.get(key):
            table[spelt.get(key, key)] = _item(value)
    return table


def _update_each(tables: AoT, old: list[Fields], new: list[Fields]) -> None:
    """A changed entry is taken for the one that stood in its place among the unchanged ones."""
    changes = SequenceMatcher(None, list(map(repr, old)), list(map(repr, new)), autojunk=False)
    for _, first, stop, new_first, new_stop in reversed(changes.get_opcodes()):
        kept = min(stop - first, new_stop - new_first)
        for n in range(kept):
            _update(tables[first + n], old[first + n], new[new_first + n])
        for place in reversed(range(first + kept, stop)):
            del tables[place]
        for fields in reversed(new[new_first + kept : new_stop]):
            tables.insert(first + kept, _update(tomlkit.table(), {}, fields))


def _item(value: Any) -> Any:
    if isinstance(value, dict):
        return _update(tomlkit.inline_table(), {}, value)
    if isinstance(value, list) and value and isinstance(value[0], dict):
        return AoT([_update(tomlkit.table(), {}, fields) for fields in value])
    return value
