import doctest

import numpy as np
import pandas as pd
import pytest
from stats.stacks import make_explicit_prior, make_uniform_prior
from support import exact

from pairbayes import PairbayesError, api, log_bayes_factor, log_evidence, posterior_probability, scan

TABLE = [[8, 2], [2, 8]]
WIDE = [[8, 2, 1, 3], [2, 8, 4, 1]]
FRAME = exact.make_records(TABLE)


def test_docstring_examples_pass():
    results = doctest.testmod(api)
    assert results.attempted and not results.failed


@pytest.mark.parametrize("table", [np.array(TABLE, np.uint8), np.array(TABLE, np.float32), pd.DataFrame(TABLE)])
def test_array_like_counts_return_a_float(table):
    actual = log_bayes_factor(table)
    assert type(actual) is float
    assert actual == pytest.approx(exact.compute_mixture_lbf(TABLE))


@pytest.mark.parametrize("function", [log_bayes_factor, log_evidence, posterior_probability])
@pytest.mark.parametrize(
    ("table", "message"),
    [
        ([[1, 2], [3]], "rows of equal length"),
        ([["a", "b"], ["c", "d"]], "must be numbers"),
        ([[10**400, 1], [1, 1]], "must be numbers"),
        ([1, 2, 3], "rows and columns"),
        (None, "rows and columns"),
        ([[], []], "rows and columns"),
        *(([[1, invalid], [3, 4]], "whole numbers") for invalid in (-1, 0.5, np.nan, np.inf, 1e17)),
    ],
)
def test_invalid_table_raises(function, table, message):
    with pytest.raises(PairbayesError, match=message):
        function(table)


@pytest.mark.parametrize(
    ("function", "arguments", "message"),
    [
        (log_bayes_factor, (TABLE, "centered"), "centred"),
        (log_bayes_factor, (TABLE, {"concentration": 0}), "positive"),
        (log_bayes_factor, (TABLE, {"concentration": np.nan}), "concentration"),
        (log_bayes_factor, (TABLE, "centred", "greater"), "alternative"),
        (log_bayes_factor, (TABLE, make_uniform_prior(1, "hypergeometric"), "positive"), "no one-sided test"),
        (log_bayes_factor, (WIDE, "centred", "positive"), "2 x 2 tables only"),
        (log_bayes_factor, (WIDE, make_uniform_prior(1, "hypergeometric")), "2 x 2 tables only"),
        (log_bayes_factor, (np.full((2, 2), 10**9), make_uniform_prior(2, "hypergeometric")), "margins up to"),
        (log_bayes_factor, (WIDE, make_explicit_prior(1, [1, 2, 3], 1)), "any x 3 tables only"),
        (log_bayes_factor, (WIDE, make_uniform_prior(0.75)), "concentration above"),
        (log_evidence, (WIDE, make_uniform_prior(0.75)), "concentration above"),
        (log_evidence, (WIDE, make_explicit_prior(1, [1, 2, 3], 1)), "any x 3 tables only"),
        (log_evidence, (TABLE, make_uniform_prior(1, "poisson")), "sampling: joint"),
        *(
            (posterior_probability, (TABLE, "centred", invalid), "prior_probability")
            for invalid in (0, 1, np.nan, "guess")
        ),
    ],
)
def test_unsupported_prior_or_alternative_raises(function, arguments, message):
    with pytest.raises(PairbayesError, match=message):
        function(*arguments)


@pytest.mark.parametrize(
    ("frame", "options", "message"),
    [
        (TABLE, {}, "DataFrame"),
        (FRAME, {"stratum": "a"}, "strata"),
        (FRAME, {"targets": "c"}, "targets"),
        (FRAME, {"path": "other.csv"}, "path"),
        *((FRAME, {"threads": invalid}, "threads") for invalid in (0, -1, 1.5, "all")),
    ],
)
def test_scan_rejects_invalid_arguments(frame, options, message):
    with pytest.raises(PairbayesError, match=message):
        scan(frame, **options)


def test_scan_distinguishes_missing_tokens_from_missing_policy():
    frame = pd.concat([FRAME, pd.DataFrame({"a": ["r0"] * 3, "b": "refused"})])
    assert scan(frame, missing=["refused"]).loc[0, "lbf"] == pytest.approx(exact.compute_mixture_lbf(TABLE))
    as_level = scan(frame, missing="level", missing_tokens=["refused"])
    assert as_level.loc[0, "lbf"] == pytest.approx(exact.compute_mixture_lbf([[8, 2, 3], [2, 8, 0]]))


def test_scan_accepts_boolean_labels():
    frame = pd.DataFrame({"a": [True, True, False] * 20, "b": list("xxy") * 20, "kept": [True] * 45 + [False] * 15})
    (row,) = scan(frame, where={"kept": True}, variables={"a": {"levels": [True, False]}}).itertuples()
    assert (row.n, row.top_cell) == (45, "False & y (more than expected)")
    assert row.log_or > 0
