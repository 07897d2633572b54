"""The `gpuls` command. Each subcommand imports its heavy libraries only when it runs."""

from gpuls.cli.app import main

__all__ = ["main"]
