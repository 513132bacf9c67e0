"""The commands of `stream-nb`, one to a module. Each imports what it needs when it runs."""
