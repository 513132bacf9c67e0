"""Predictions and feedback over HTTP, for services that wait for an answer."""
