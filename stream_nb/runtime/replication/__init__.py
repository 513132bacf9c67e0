"""The state as the journal has it: replicas, their followers, and snapshots."""
