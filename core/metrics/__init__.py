"""Scores with published definitions."""
