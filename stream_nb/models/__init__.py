"""Running per-class counts, and the rules that score them."""
