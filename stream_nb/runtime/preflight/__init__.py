"""`stream-nb check`: what the service would meet, found out without writing anything."""
