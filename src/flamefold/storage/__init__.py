"""Saving what was fitted, and loading it in any later release."""

from flamefold.storage.files import load, save

__all__ = ["load", "save"]
