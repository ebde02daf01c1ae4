"""Named columns: the `Table`, the stores that hold its values, and a matrix read by slices."""
