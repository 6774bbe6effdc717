"""The stages on a data frame, in this process."""

from pairbayes import api
from pairbayes.config.loading import parse_config, read_yaml


def open_ranking(frame, threads=2, **options):
    """Return a context manager that yields the `Ranking` of `frame` and a scratch directory."""
    return api._open_ranking(frame, threads, options)


def load_config(path):
    return parse_config(read_yaml(path), f"{path}: ")
