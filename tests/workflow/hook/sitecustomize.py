"""Loaded into every Python process of a run that a test pauses, or denies file locks.

Every file appears by a rename, so the rename to a path marks a moment of the run exactly.
"""

import os
import re
import sys
import time
from pathlib import Path


def handle_event(event, arguments):
    if event == "fcntl.flock" and "HOOK_LOCK_ERRNO" in os.environ:
        raise OSError(int(os.environ["HOOK_LOCK_ERRNO"]), "no locks")
    pattern = os.environ.get("HOOK_PATH_PATTERN")
    if event == "os.rename" and pattern and re.search(pattern, os.fspath(arguments[1])):
        directory = Path(os.environ["HOOK_DIRECTORY"])
        (directory / "reached").touch()
        while not (directory / "resume").exists():
            time.sleep(0.02)


sys.addaudithook(handle_event)
