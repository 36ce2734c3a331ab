"""The command line. Nothing else prints."""

from cosmogen_esr.cli.commands import main

__all__ = ["main"]
