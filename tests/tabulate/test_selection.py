"""The selection of records, variables and pairs."""

import numpy as np
import pandas as pd
import pytest
from support import exact
from support.frames import compute_exact_scores, index_scores, make_binary_frame, make_mixed_frame

from pairbayes import PairbayesError, scan
from pairbayes.tabulate import analysis_data, plan


@pytest.fixture(autouse=True)
def narrow_panels(monkeypatch):
    monkeypatch.setattr(plan, "_MAX_PANEL_WIDTH", 3)


def approx(expected):
    return pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("prior", "lbf"), [("centred", exact.compute_centred_lbf), ("uniform", exact.compute_uniform_lbf)]
)
def test_all_pairs_match_the_oracle(seed, prior, lbf):
    frame = make_mixed_frame(seed)
    assert index_scores(scan(frame, prior=prior)) == approx(compute_exact_scores(frame, lbf=lbf))


def test_scores_are_invariant_to_record_order_and_labels():
    frame = make_mixed_frame(4)
    reordered = frame.sample(frac=1, random_state=0).map(lambda label: label[::-1], na_action="ignore")
    assert index_scores(scan(reordered)) == approx(index_scores(scan(frame)))


@pytest.mark.parametrize(
    ("options", "pairs"),
    [
        ({"targets": ["v3"]}, "30 31 32 34"),
        ({"targets": ["v3", "v1"]}, "10 12 13 14 30 32 34"),
        ({"targets": "v[34]", "against": ["v0", "v3"]}, "30 40 43"),
        ({"targets": ["v1", "v2"], "against": "v[0-2]"}, "10 12 20"),
        ({"pairs": [["v4", "v0"], ["v1", "v2"], ["v0", "v4"], ["v1", "v0"]]}, "40 12 10"),
    ],
)
def test_selected_pairs_keep_their_orientation(options, pairs):
    frame = make_mixed_frame(1, columns=5)
    prior = {"type": "explicit", "alpha": 3, "beta": 0.5, "gamma": 1}
    expected = compute_exact_scores(
        frame,
        [(f"v{a}", f"v{b}") for a, b in pairs.split()],
        lambda table: exact.compute_explicit_lbf(table, [3] * len(table), [0.5] * table.shape[1], [1] * table.size),
    )
    report = scan(frame, prior=prior, **options)
    assert index_scores(report) == approx(expected)
    assert report.attrs["summary"]["pairs"] == len(pairs.split())


def test_where_keeps_the_listed_levels():
    frame = make_binary_frame(0, 300, 3, 0.5).assign(wave=np.arange(300) % 3 + 1)
    assert index_scores(scan(frame, where={"wave": [2, 3]})) == approx(compute_exact_scores(frame[frame["wave"] > 1]))
    report = scan(frame, where={"wave": "2.0", "v0": "Yes"})
    assert index_scores(report) == approx(compute_exact_scores(frame.query("wave == 2 and v0 == 'yes'")))
    assert report.attrs["skipped_columns"] == {"v0": "constant", "wave": "constant"}


def test_strata_are_the_combinations_of_their_variables():
    frame = make_binary_frame(1, 400, 4, 0.5)
    frame.loc[:9, "v2"] = None
    frame.loc[(frame["v2"] == "no") & (frame["v3"] == "no"), "v0"] = "no"
    stratum_counts = frame.value_counts(["v2", "v3", "v0", "v1"]).unstack(["v0", "v1"], 0).sort_index(axis=1).to_numpy()
    report = scan(frame, strata=["v2", "v3"])
    assert index_scores(report) == approx({("v0", "v1"): exact.compute_mixture_lbf(stratum_counts.reshape(-1, 2, 2))})
    assert report["n"].tolist() == [390]


def test_listwise_ignores_columns_that_are_not_tested():
    frame = make_binary_frame(2, 200, 4, 0.5)
    frame.loc[:19, "v0"], frame.loc[10:39, "v1"], frame.loc[100:, "v3"] = None, None, None
    report = scan(frame, missing="listwise", targets=["v0"], against=["v1", "v2"])
    assert index_scores(report) == approx(compute_exact_scores(frame[40:], [("v0", "v1"), ("v0", "v2")]))


def test_missing_level_policy_adds_a_level():
    frame = make_mixed_frame(2)
    assert index_scores(scan(frame, missing="level")) == approx(compute_exact_scores(frame.fillna("none")))


def test_min_count_skips_rare_variables():
    frame = make_binary_frame(3, 100, 2).assign(rare=["yes"] * 4 + ["no"] * 96)
    assert len(scan(frame, min_count=4)) == 3
    assert list(scan(frame, min_count=5).attrs["skipped_columns"]) == ["rare"]


def test_one_usable_variable_gives_an_empty_report():
    report = scan(pd.DataFrame({"a": ["x", "y"] * 9, "b": "same"}))
    assert report.empty and "lbf" in report.columns
    assert report.attrs["skipped_columns"] == {"b": "constant"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"targets": ["v00"]}, "targets: no column matches 'v00'. Did you mean 'v0'?"),
        ({"pairs": [["v0", "V1"]]}, "pairs: there is no column 'V1'. Did you mean 'v1'?"),
        ({"where": {"v0": "yess"}}, "where: 'v0' has no level 'yess'. Did you mean 'yes'?"),
        ({"targets": ["key"]}, "the column 'key' gave no variable"),
        ({"strata": ["key"]}, "strata: the column 'key' gave no variable"),
        ({"where": {"v0": "yes", "not_v0": "yes"}}, "where={v0: [yes], not_v0: [yes]} matches 0 of 100 records."),
        ({"targets": ["v0"], "strata": ["v0"]}, "strata: 'v0'"),
    ],
)
def test_invalid_selection_names_the_key_and_value(options, message):
    frame = make_binary_frame(0, 100, 3).assign(key=[f"person {index}" for index in range(100)])
    frame["not_v0"] = frame["v0"].map({"yes": "no", "no": "yes"})
    with pytest.raises(PairbayesError) as error_info:
        scan(frame, **options)
    assert message in str(error_info.value)


@pytest.mark.parametrize(("limit", "hint"), [("MAX_PAIRS", "targets"), ("MAX_TABLE_CELLS", "recode")])
def test_limit_errors_include_a_hint(monkeypatch, limit, hint):
    monkeypatch.setattr(analysis_data, limit, 3)
    with pytest.raises(PairbayesError, match=f"the limit is 3.*{hint}"):
        scan(make_binary_frame(0, 50, 4))
