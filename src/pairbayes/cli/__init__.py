"""The `pairbayes` command: one module for each subcommand."""
