"""Thermal and visible images into one."""
