"""Files read as streams of records."""
