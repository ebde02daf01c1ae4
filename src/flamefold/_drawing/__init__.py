"""What all figures share. Matplotlib is imported only when one is drawn."""
