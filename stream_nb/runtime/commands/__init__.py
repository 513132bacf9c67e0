"""What `send` and the `model` commands do, each through a short connection."""
