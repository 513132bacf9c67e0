"""Other teams' records, read as the tables `[input.TOPIC]` say."""
