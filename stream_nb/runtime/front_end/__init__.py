"""The process of `serve` and `spamd`: its threads, its ports and its publisher."""
