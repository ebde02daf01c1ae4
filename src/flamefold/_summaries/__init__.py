"""Small, mergeable summaries of many rows, and the dense maths that is done on them."""
