"""Weights files: versioned JSON, refused unless they fit this program's cues."""

import json
from pathlib import Path

from pydantic import ValidationError

from mmtrack.errors import InputError
from mmtrack.learning.document import FORMAT_VERSION, WeightsDocument, shipped_weights
from mmtrack.search.weights import Weights
from storage.folder import Folder
from storage.formats.tables import read_text

REMEDY = "make new ones with `mmtrack train`"


def load_weights(path: Path | None, preset: str = "default") -> Weights:
    """A file's weights, or without one those shipped for the preset."""
    return read_weights(path).weights() if path else shipped_weights(preset)


def read_weights(path: Path) -> WeightsDocument:
    try:
        content = json.loads(read_text(path))
    except json.JSONDecodeError as error:
        raise InputError(f"{path}, line {error.lineno}: is not JSON: {error.msg}") from error
    if not isinstance(content, dict) or content.get("format") != "mmtrack-weights":
        raise InputError(f"{path}: is not a weights file; {REMEDY}")
    if (version := content.get("version")) != FORMAT_VERSION:
        raise InputError(f"{path}: holds weights of version {version!r}, but this reads {FORMAT_VERSION}; {REMEDY}")
    try:
        document = WeightsDocument.model_validate(content)
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"{path}: {'.'.join(map(str, first['loc']))}: {first['msg']}") from error
    if cause := document.mismatch():
        raise InputError(f"{path}: {cause}; {REMEDY}")
    return document


def write_weights(path: Path, document: WeightsDocument) -> None:
    Folder.at(path.parent).write(path.name, f"{document.model_dump_json(indent=2)}\n".encode())
