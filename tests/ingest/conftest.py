import pytest
from ingest.helpers import read_path

from pairbayes.core.errors import PairbayesError


@pytest.fixture
def write_file(tmp_path):
    def write_file(content, name="data.csv"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return write_file


@pytest.fixture
def read_content(write_file):
    return lambda content, name="data.csv", **options: read_path(write_file(content, name), **options)


@pytest.fixture
def get_error_message(read_content):
    """Return a function that reads a file and returns the message of the expected `PairbayesError`."""

    def get_error_message(content, name="data.csv", **options):
        with pytest.raises(PairbayesError) as raised:
            read_content(content, name, **options)
        message = str(raised.value)
        assert name in message and "\n" not in message
        return message

    return get_error_message
