"""Text and mail, turned into hashed features."""

FEATURES_VERSION = 1
"""Stored with a model. It goes up whenever the same input would give other features."""
