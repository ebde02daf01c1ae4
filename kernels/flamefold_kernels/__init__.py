"""Numba loops behind flamefold. `cpu` and `cuda` offer the same names with the same arguments."""
