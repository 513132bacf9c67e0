"""Settings, wiring and the run loops."""
