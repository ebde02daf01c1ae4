"""The levels of any library's column, by way of Arrow's dictionaries."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from flamefold._columns.convert import is_numeric, workable
from flamefold._engine import count_labels
from flamefold.tables._frames.frame import CODES, Kind


def _is_missing(value: Any) -> bool:
    return value is None or value != value


def kind_of(type: pa.DataType) -> Kind:
    if pa.types.is_dictionary(type):
        return Kind.ORDINAL if type.ordered else Kind.CATEGORICAL
    if is_numeric(type):
        return Kind.NUMERIC
    is_compound = pa.types.is_nested(type) or isinstance(type, pa.BaseExtensionType)
    return Kind.OTHER if is_compound else Kind.CATEGORICAL


class Encoded(NamedTuple):
    """A column as places in a dictionary. The place after its last is for nulls."""

    places: np.ndarray
    dictionary: pa.Array
    is_categorical: bool  # The column itself is stored this way.

    @staticmethod
    def of(array: Any) -> "Encoded":
        is_categorical = pa.types.is_dictionary(array.type)
        array = array if is_categorical else array.dictionary_encode()
        if isinstance(array, pa.ChunkedArray):
            array = array.combine_chunks() if array.num_chunks else pa.nulls(0, array.type)
        places = array.indices.cast(pa.int32())
        places = places.fill_null(len(array.dictionary)) if places.null_count else places
        return Encoded(places.to_numpy(), array.dictionary, is_categorical)

    def tally(self, limit: float) -> Mapping[Any, int] | None:
        counts = count_labels(self.places, len(self.dictionary) + 1)[:-1]
        if np.count_nonzero(counts) > limit + 3:  # Null, NaN and −0.0 are no levels of their own.
            return None
        tally: Counter[Any] = Counter()
        for value, count in zip(self.dictionary.to_pylist(), counts.tolist(), strict=True):
            if not _is_missing(value):
                tally[value] += count
        return tally

    def codes(self, levels: Sequence[Any]) -> np.ndarray:
        """The code of each place."""
        known = {level: code for code, level in enumerate(levels)}
        codes = [
            len(levels) if _is_missing(value) else known.get(value, len(levels) + 1)
            for value in (*self.dictionary.to_pylist(), None)
        ]
        return np.array(codes, CODES)

    def filled(self, values: Sequence[Any], picks: Any, ordered: bool) -> pa.Array | None:
        """The column with each row's pick of the values in its gaps, or None if that is itself."""
        known = self.dictionary.to_pylist()
        gaps = np.array([*map(_is_missing, known), True]).take(self.places)
        if not gaps.any() and not self.is_categorical:
            return None
        codes = {value: code for code, value in enumerate(known)}
        added = [value for value in values if value not in codes]
        codes.update((value, code) for code, value in enumerate(added, len(known)))
        choices = np.array([codes[value] for value in values], CODES)
        places = np.where(gaps, choices[picks], self.places)
        type = None if all(map(_is_missing, known)) else workable(self.dictionary.type)
        if self.is_categorical:
            return pa.DictionaryArray.from_arrays(
                places, pa.array(known + added, type), ordered=ordered
            )
        return pa.array(known + added, type).take(places)
