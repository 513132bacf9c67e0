"""The answer to "why?": an event found again, and the reasons for its verdict."""
