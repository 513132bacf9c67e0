"""Names that live in `stream_nb.jit`."""

from stream_nb.jit import Pinned, lean, prefetch

__all__ = ["Pinned", "lean", "prefetch"]
