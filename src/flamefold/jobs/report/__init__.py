"""The figure of the manifold, and the page that shows a run."""
