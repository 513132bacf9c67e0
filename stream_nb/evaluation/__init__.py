"""Prequential measures, updated a batch at a time in bounded memory."""
