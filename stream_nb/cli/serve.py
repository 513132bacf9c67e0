"""`stream-nb serve`."""

import os

from stream_nb.cli.shared.common_options import Config


def serve(config: Config = None) -> None:
    """Answer mail servers and other services: spamd, the milter and HTTP.

    With the setting data_dir it also learns, and needs no broker.
    """
    from stream_nb.config.loader import load_settings

    settings = load_settings(config)
    if settings.data_dir:  # Huge pages round up each of the ledger's columns to 2 MB or more.
        os.environ.setdefault("NUMPY_MADVISE_HUGEPAGE", "0")
    from stream_nb.runtime.front_end.threads import run_serve  # This imports numpy, which reads it.

    run_serve(settings)
