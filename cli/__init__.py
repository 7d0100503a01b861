"""The `landbench` command."""
