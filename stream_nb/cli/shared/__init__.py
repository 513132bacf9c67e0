"""What several commands share: their options, and the progress bar."""
