"""Run R as an independent source of expected values."""

import os
import shutil
import subprocess

import numpy as np
import pytest

MISSING_PACKAGE_STATUS = 77


def run_r(script, packages=()):
    """Return the stdout of `script`. Skip without R or `packages`, or fail if PAIRBAYES_REQUIRE_TOOLS is set."""
    executable = shutil.which("Rscript")
    checks = "".join(
        f'if (!requireNamespace("{name}", quietly = TRUE)) quit(status = {MISSING_PACKAGE_STATUS})\n'
        for name in packages
    )
    # source() parses once; R's REPL parses a multi-line expression again after each line.
    command = [executable, "-e", 'source(file("stdin"))']
    result = executable and subprocess.run(command, input=checks + script, text=True, capture_output=True, timeout=300)
    if not result or result.returncode == MISSING_PACKAGE_STATUS:
        stop = pytest.fail if os.environ.get("PAIRBAYES_REQUIRE_TOOLS") else pytest.skip
        stop(f"needs the Debian packages {', '.join(['r-base-core', *(f'r-cran-{n.lower()}' for n in packages)])}")
    assert result.returncode == 0, result.stderr
    return result.stdout


def format_r_array(values):
    """Return an R expression for the array `values`, with the same axes."""
    values = np.asarray(values)
    elements = ", ".join(map(str, values.ravel(order="F")))
    return f"array(c({elements}), c({', '.join(map(str, values.shape))}))"
