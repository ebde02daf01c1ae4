"""Taking arrays from the caller's library, and handing results back in it."""

from dataclasses import dataclass
from importlib import import_module
from typing import Any

import numpy as np

from flamefold._core.libraries import is_instance, is_lazy
from flamefold._engine import devices
from flamefold._engine.devices import HOST, Array, card_of


@dataclass(frozen=True)
class Caller:
    """The library and the device that an argument came from. The default is NumPy."""

    card: int | None = None  # for an array in CUDA memory
    library: str | None = None  # the namespace, unless it is NumPy or CuPy
    device: Any = None
    in_place: bool = False  # A job takes row-sized results where they are, and small ones in NumPy.

    def export(self, array: Array) -> Array:
        """A NumPy or CuPy array as the caller's own. A Dask array stays as it is."""
        if self.in_place or is_lazy(array):
            return array
        if self.card is None:
            array = HOST.take(array)
        else:
            with devices.gpu.selecting(self.card):
                array = devices.gpu.take(array)
        if self.library is None:
            return array
        xp = import_module(self.library)
        return xp.asarray(xp.from_dlpack(array), device=self.device)

    def copy(self, small: Array) -> Array:
        """Export a copy, so that the caller cannot change what was fitted."""
        return self.export(np.array(small, order="C"))


NUMPY, IN_PLACE = Caller(), Caller(in_place=True)


def _library_of(array: Any) -> str | None:
    """array-api-compat could tell, but it fails while another thread is importing CuPy or Dask."""
    if is_instance(array, "torch", "Tensor"):
        return "array_api_compat.torch"
    if hasattr(type(array), "__array_namespace__") and hasattr(array, "__dlpack__"):
        return str(array.__array_namespace__().__name__)
    return None


def adopt(array: Any, name: str) -> tuple[Any, Caller]:
    """An array of any array-API library as a NumPy or CuPy one, and anything else as it is."""
    if isinstance(array, (np.ndarray, np.generic)) or is_lazy(array):
        return array, NUMPY
    if devices.gpu.holds(array):
        return array, Caller(card_of(array))
    if (library := _library_of(array)) is None:
        return array, NUMPY
    card = card_of(array)
    values = array.detach() if hasattr(array, "detach") else array  # from PyTorch's gradients
    try:
        native = (HOST if card is None else devices.gpu).xp.from_dlpack(values)
    except (BufferError, RuntimeError) as error:
        raise ValueError(
            f"{name} must be a dense array of a type that NumPy has: {error}"
        ) from error
    return native, Caller(card, library, array.device)
