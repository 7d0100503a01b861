"""The pose of the pad, from its markers."""
