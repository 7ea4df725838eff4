"""The ``simsvc`` command. Nothing heavy is imported before a command runs."""

from simsvc.cli.commands import main

__all__ = ["main"]
