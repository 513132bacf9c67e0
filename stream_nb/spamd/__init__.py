"""SpamAssassin's spamd protocol: verdicts for mail servers, and feedback from their users."""
