"""The processes and commands that drive an engine through a cluster's topics."""
