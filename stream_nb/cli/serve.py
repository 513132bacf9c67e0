"""`stream-nb serve`."""

from stream_nb.cli.common_options import Config


def serve(config: Config = None) -> None:
    """Answer mail servers and other services: spamd, the milter and HTTP.

    With the setting data_dir it also learns, and needs no broker.
    """
    from stream_nb.config.loader import load_settings
    from stream_nb.runtime.front_end import run_serve

    run_serve(load_settings(config))
