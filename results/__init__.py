"""Scores, stores, compares and reports trials."""
