"""Models in files."""

import os
from pathlib import Path

from stream_nb import state
from stream_nb.errors import StateError, UserError


def write(path: str | os.PathLike[str], stored: state.State) -> None:
    """Write a state to a file, which is replaced only once the new one is whole."""
    target = Path(path).resolve()
    draft = target.with_name(f"{target.name}.{os.getpid()}.part")
    try:
        with draft.open("wb") as file:
            file.writelines(state.pieces(stored))
        draft.replace(target)
    except TypeError as error:
        raise UserError(
            f"the model cannot be saved ({error}): name features by strings, integers or tuples"
        ) from error
    finally:
        draft.unlink(missing_ok=True)


def read(path: str | os.PathLike[str]) -> state.State:
    """Read a state that holds a model."""
    stored = state.decode(Path(path).read_bytes())
    if "model" not in stored:
        raise StateError(f"{path} holds no model")
    return stored
