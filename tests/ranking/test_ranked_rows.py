"""Rank order, truncation by `top` and q-values, compared with a full sort of all pairs."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize_scalar
from scipy.stats import chi2_contingency
from scipy.stats.contingency import crosstab
from support import exact
from support.frames import make_binary_frame
from support.stages import open_ranking

from pairbayes import log_bayes_factor, scan
from pairbayes.ranking import scored_pairs, sorting
from pairbayes.stats import tables
from pairbayes.tabulate import plan, tiles

FRAMES = {
    "noise": make_binary_frame(0, 200, 30),
    "weak": make_binary_frame(1, 400, 30, copied=0.45),
    "strong": make_binary_frame(2, 400, 30, copied=1.0),
    "rare": make_binary_frame(4, 300, 24, copied=1.0).where(np.random.default_rng(4).random((300, 24)) < 0.2, "no"),
    "ties": make_binary_frame(3, 12, 40, copied=1.0),
}


@pytest.fixture(autouse=True)
def use_small_tiles_and_batches(monkeypatch):
    monkeypatch.setattr(plan, "_MAX_PANEL_WIDTH", 8)
    monkeypatch.setattr(sorting, "BATCH_ROW_COUNT", 50)


def compute_q_values(frame, report):
    lbf, codes = report["lbf"], {name: pd.factorize(column)[0] for name, column in frame.items()}
    pairs = zip(report["variable_a"], report["variable_b"], strict=True)
    is_rare = [exact.is_rare([crosstab(codes[a], codes[b]).count]) for a, b in pairs]
    factors = np.exp(lbf.to_numpy()) / np.where(is_rare, 1.1, np.exp(0.5)).mean()
    informative_factors = factors[np.abs(lbf) > 0.1]
    associated_share = minimize_scalar(
        lambda p: -np.log(1 - p + p * informative_factors).sum() - np.log(p * (1 - p)), bounds=(1e-6, 0.5)
    ).x
    local_fdrs = (1 - associated_share) / (1 - associated_share + associated_share * factors)
    return [local_fdrs[lbf >= value].mean() if value >= np.log(3) else 1 for value in lbf]


@pytest.mark.parametrize("name", FRAMES)
def test_order_q_values_and_totals_match_a_full_sort(name):
    frame = FRAMES[name]
    report = scan(frame, top="all")
    a, b = (frame.columns.get_indexer(report[side]) for side in ("variable_a", "variable_b"))
    keys = list(zip(-report["lbf"], a, b, strict=True))
    assert keys == sorted(keys)
    assert report["rank"].tolist() == list(range(1, len(report) + 1))
    assert report["q_value"].tolist() == pytest.approx(compute_q_values(frame, report), rel=2e-3, abs=0)
    summary = report.attrs["summary"]
    assert summary["discoveries"] == (report["q_value"] <= 0.05).sum()
    assert summary["associated"] == (report["lbf"] >= np.log(3)).sum()
    assert summary["independent"] == (report["lbf"] <= -np.log(3)).sum()


@pytest.mark.parametrize("name", FRAMES)
def test_top_returns_a_prefix_of_the_full_report(name):
    full_report = scan(FRAMES[name], top="all")
    for top in (1, 2, 7, 23, 50, 51, 200, len(full_report) - 1, len(full_report), len(full_report) + 1):
        report = scan(FRAMES[name], top=top)
        pd.testing.assert_frame_equal(report, full_report[:top], check_exact=True)
        assert report.attrs["summary"]["discoveries"] == full_report.attrs["summary"]["discoveries"]
        assert report.attrs["summary"]["cut_by_top"] == max(len(full_report) - top, 0)


@pytest.mark.parametrize("name", FRAMES)
@pytest.mark.parametrize("top", [7, 200, "all"])
def test_coarse_scores_and_shared_tables_change_no_result(monkeypatch, name, top):
    frame = FRAMES[name].assign(left=["x", "y", None] * (len(FRAMES[name]) // 3) + [None] * (len(FRAMES[name]) % 3))
    frame["right"] = ["x" if value is None else None for value in frame["left"].replace({np.nan: None})]
    frame.loc[frame.index[frame["right"].notna()][::2], "right"] = "y"  # Shares no record with `left`.
    expected = scan(frame, top=top)
    assert expected.attrs["summary"]["skipped"]
    monkeypatch.setattr(plan, "_MIN_COARSE_PAIRS", 1)
    monkeypatch.setattr(tiles, "_MIN_DEDUPLICATED_PAIRS", -(10**6))
    report = scan(frame, top=top)
    pd.testing.assert_frame_equal(report, expected, check_exact=True)
    assert report.attrs["summary"] == expected.attrs["summary"]


@pytest.mark.parametrize(("max_batch_pairs", "min_batch_cells"), [(3, 1), (3, 60), (1000, 10**6)])
def test_row_statistics_match_their_pair_for_any_batch_size(monkeypatch, max_batch_pairs, min_batch_cells):
    monkeypatch.setattr(tables, "_BATCH_PAIRS", max_batch_pairs)
    monkeypatch.setattr(scored_pairs, "MIN_BATCH_CELLS", min_batch_cells)
    rng = np.random.default_rng(4)
    frame = pd.DataFrame({f"v{index}": rng.choice(list("abc"[: 2 + index % 2]), 400) for index in range(20)})
    frame = frame.mask(rng.random(frame.shape) < 0.1)
    report = scan(frame, top=60)
    assert len(report) == 60
    for row in report.itertuples():
        table = pd.crosstab(frame[row.variable_a], frame[row.variable_b]).to_numpy()
        assert (row.n, row.levels_a, row.levels_b) == (table.sum(), *table.shape)
        assert row.p_value == pytest.approx(chi2_contingency(table, correction=False).pvalue)


@pytest.mark.parametrize("name", ["weak", "ties"])
def test_external_sort_matches_in_memory_sort(monkeypatch, tmp_path, name):
    expected = scan(FRAMES[name], top="all")
    monkeypatch.setattr(sorting, "MAX_IN_MEMORY_ROWS", 60)
    (tmp_path / "glob [name]*").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "glob [name]*"))
    pd.testing.assert_frame_equal(scan(FRAMES[name], top="all"), expected, check_exact=True)


@pytest.mark.parametrize("seed", range(20))
def test_reversing_levels_gives_an_exact_tie(seed):
    rng = np.random.default_rng(seed)
    x, y = rng.integers(3, size=400), rng.integers(4, size=400)
    report = scan(pd.DataFrame({"x": x, "y": y, "reversed_x": 2 - x}), threads=1)
    assert report.loc[1:, "variable_a"].tolist() == ["x", "y"]
    assert report.loc[1, "lbf"] == report.loc[2, "lbf"]


def test_ties_share_one_q_value_across_batches_and_the_cutoff():
    rng = np.random.default_rng(5)
    first = rng.integers(2, size=100)
    second = np.where(rng.random(100) < 0.35, first, rng.integers(2, size=100))
    frame = pd.DataFrame({f"v{index}": (first, second)[index % 2] for index in range(24)})
    full_report = scan(frame, top="all")
    assert full_report["q_value"].tolist() == pytest.approx(compute_q_values(frame, full_report), rel=2e-3, abs=0)
    assert full_report.groupby("lbf")["q_value"].nunique().tolist() == [1, 1, 1]
    pd.testing.assert_frame_equal(scan(frame, top=140), full_report[:140], check_exact=True)


def test_monte_carlo_p_values_stop_at_max_slow_test_rank(monkeypatch):
    monkeypatch.setattr("pairbayes.ranking.columns.MAX_SLOW_TEST_RANK", 60)
    frame = pd.DataFrame(np.random.default_rng(6).choice(list("abcd"), (40, 14))).add_prefix("v")
    assert scan(frame)["p_value"].notna().tolist() == [True] * 60 + [False] * 31


@pytest.mark.parametrize("count", [3, 120, 1000])
def test_read_top_pairs_returns_the_first_rows_and_their_tables(count):
    frame = FRAMES["weak"]
    expected = scan(frame)[:count]
    with open_ranking(frame) as (ranking, scratch_directory):
        for _ in range(2):  # The second call can reuse the first batch.
            top_pairs = ranking.read_top_pairs(count, scratch_directory)
            assert top_pairs.rows["lbf"].to_pylist() == expected["lbf"].tolist()
            assert frame.columns[top_pairs.a].tolist() == expected["variable_a"].tolist()
            assert frame.columns[top_pairs.b].tolist() == expected["variable_b"].tolist()
        counts_by_row = {
            row_index: batch.counts[:, :, 0, pair_index].tolist()
            for row_indices, batch in top_pairs.read_tables()
            for pair_index, row_index in enumerate(row_indices)
        }
    assert counts_by_row == {
        row.Index: crosstab(frame[row.variable_a], frame[row.variable_b]).count.tolist()
        for row in expected.itertuples()
    }


def test_rare_items_that_share_tables_get_the_lbf_of_their_own_table(monkeypatch):
    monkeypatch.setattr(tiles, "_MIN_DEDUPLICATED_PAIRS", 1)
    rng = np.random.default_rng(7)
    present = rng.random((3_000, 40)) < rng.choice([0.002, 0.004, 0.01, 0.45, 0.997], 40, p=[0.4, 0.3, 0.1, 0.1, 0.1])
    frame = pd.DataFrame(present.astype(int)).add_prefix("v")
    report = scan(frame, top="all")
    pairs = zip(report["variable_a"], report["variable_b"], strict=True)
    expected = [log_bayes_factor(crosstab(frame[a], frame[b]).count) for a, b in pairs]
    assert report["lbf"].tolist() == pytest.approx(expected, abs=1e-9)
