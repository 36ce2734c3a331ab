"""The command line. Nothing else prints."""

from cosmogen_esr.cli.main import main

__all__ = ["main"]
