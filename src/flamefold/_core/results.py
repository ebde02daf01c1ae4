"""How the objects that calls return guard their attributes, and show them in a notebook."""

from typing import Any, ClassVar

from flamefold._core.wording import listing


def _brief(value: Any) -> str:
    if shape := getattr(value, "shape", None):
        return f"<array of shape {tuple(shape)}>"
    return f"[{listing(value)}]" if isinstance(value, list) else repr(value)


def brief_repr(owner: object, **contents: Any) -> str:
    """Such as "PCA(n_components=2, L=<array of shape (9,)>)". What is None is left out."""
    shown = [f"{name}={_brief(value)}" for name, value in contents.items() if value is not None]
    return f"{type(owner).__name__}({', '.join(shown)})"


class ReadOnly:
    """An object whose public attributes are set once, when it is built.

    Set them after all the work, which is done again on the CPU if the GPU fails.
    """

    #: The properties that `repr` shows after the public attributes.
    _also_shown: ClassVar[tuple[str, ...]] = ()

    def __setattr__(self, name: str, value: object) -> None:
        if name in vars(self) and not name.startswith("_"):
            raise AttributeError(f"{type(self).__name__}.{name} is read-only.")
        super().__setattr__(name, value)

    def __repr__(self) -> str:
        names = [name for name in (*vars(self), *self._also_shown) if not name.startswith("_")]
        return brief_repr(self, **{name: getattr(self, name) for name in names})
