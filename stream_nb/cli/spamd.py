"""`stream-nb spamd`."""

from stream_nb.cli.shared.common_options import Config


def spamd(config: Config = None) -> None:
    """Give verdicts to mail servers, in SpamAssassin's protocol."""
    from stream_nb.config.loader import load_settings
    from stream_nb.runtime.front_end.threads import run_spamd

    run_spamd(load_settings(config))
