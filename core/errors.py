"""Errors that are somebody's input, not landbench's fault."""


class InputError(ValueError):
    """Bad input. The message names the key or file and the cause; commands exit 2 with it."""


class PluginError(RuntimeError):
    """A user's plug-in raised or returned something unusable. The message names the plug-in."""
