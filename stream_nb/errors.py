"""Errors, sorted by whose fault they are."""


class UserError(Exception):
    """Something a person must put right. The message is one line: the cause, then the remedy."""


class StateError(UserError):
    """Stored state that is damaged, incomplete or does not fit the settings."""


class BadExampleError(UserError, ValueError):
    """An example that a model cannot use. The model is unchanged."""
