"""Arrays to and from the files of a one-chunk Zarr array.

Zarr works on a store in memory here: that costs a third of letting it walk a real one, and gives the caller the bytes
to checksum.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import zarr
from numpy.lib.recfunctions import structured_to_unstructured, unstructured_to_structured
from zarr.codecs import BloscCodec, Crc32cCodec
from zarr.core.buffer import default_buffer_prototype

Description = str | list[tuple[str, str, tuple[int, ...]]]

# On pixels, whose low bits are zero, this takes a quarter of zstd's time for a quarter more room.
PIXEL_CODEC = BloscCodec(cname="lz4", clevel=1, shuffle="bitshuffle", typesize=4)
NUMBER_CODEC = BloscCodec(cname="lz4", clevel=5, shuffle="shuffle")


def describe(dtype: np.dtype) -> Description:
    if dtype.names is None:
        return dtype.str
    return [(name, dtype[name].base.str, dtype[name].shape) for name in dtype.names]


def encode(name: str, array: np.ndarray, dimensions: Sequence[str]) -> dict[str, bytes]:
    """A table becomes a float64 matrix with its column names: exact for any count of microseconds below 285 years."""
    attributes: dict[str, Any] = {}
    if array.dtype.names:
        attributes["columns"] = _column_names(array.dtype)
        dimensions = (*dimensions, f"{name}_column")
        array = structured_to_unstructured(array, np.dtype(np.float64))
    files: dict[str, Any] = {}
    zarr.create_array(
        files,
        data=np.ascontiguousarray(array),
        chunks=array.shape,
        compressors=(PIXEL_CODEC if array.itemsize == 1 else NUMBER_CODEC, Crc32cCodec()),
        dimension_names=dimensions,
        attributes=attributes,
        chunk_key_encoding={"name": "default", "separator": "."},
        config={"write_empty_chunks": True},
    )
    return {f"{name}/{path}": content.to_bytes() for path, content in files.items()}


def decode(name: str, files: Mapping[str, bytes], shape: tuple[int, ...], description: Description) -> np.ndarray:
    dtype = np.dtype(description)
    if not files:
        return np.zeros(shape, dtype)
    buffer = default_buffer_prototype().buffer
    store = {path.removeprefix(f"{name}/"): buffer.from_bytes(content) for path, content in files.items()}
    array = np.asarray(zarr.open_array(store, mode="r", zarr_format=3)[...])
    return np.ascontiguousarray(unstructured_to_structured(array, dtype)) if dtype.names else array


def _column_names(dtype: np.dtype) -> list[str]:
    return [
        "_".join([name, *map(str, position)])
        for name in dtype.names or ()
        for position in np.ndindex(dtype[name].shape)
    ]
