"""Sendmail's milter protocol, in which Postfix shows us a message before it queues it."""
