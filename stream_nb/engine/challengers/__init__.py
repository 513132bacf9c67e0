"""Further models beside the one that serves: how they come and go, and how they compare."""
