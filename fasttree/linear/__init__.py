"""Linear models, and the M5 trees that hold them."""
