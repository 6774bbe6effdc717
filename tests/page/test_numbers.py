"""The data embedded in the page, compared with pandas, SciPy and exact reference values."""

import numpy as np
import pandas as pd
import pytest
from page.pages import (
    compute_election_lbf,
    get_cells,
    get_level_labels,
    get_pair_variables,
    load_election,
    parse_page_data,
    render_frame,
)
from scipy.stats.contingency import expected_freq
from support import exact


def test_listed_pairs_have_correct_tables_and_lbfs():
    frame = load_election()
    data = parse_page_data(render_frame(frame))
    assert sorted(pair["rank"] for pair in data["pairs"]) == list(range(1, 29))
    for pair in data["pairs"]:
        a, b = get_pair_variables(data, pair)
        table = pd.crosstab(frame[a["name"]], frame[b["name"]]).loc[*get_level_labels(data, pair)].to_numpy()
        expected = expected_freq(table)
        assert get_cells(pair).tolist() == [table.tolist()]
        np.testing.assert_allclose(get_cells(pair, "expected")[0], expected, atol=6e-4)
        np.testing.assert_allclose(get_cells(pair, "residuals")[0], (table - expected) / expected**0.5, atol=6e-3)
        for family, lbf in enumerate((exact.compute_centred_lbf, exact.compute_uniform_lbf)):
            assert pair["priors"][family] == pytest.approx([lbf(table, a) for a in data["concentrations"]], abs=6e-4)


def test_an_ordered_pair_has_the_lbf_of_each_part_and_spearmans_correlation():
    table = [[20, 12, 6], [11, 15, 12], [5, 13, 21]]
    frame = exact.make_records(table)
    (pair,) = parse_page_data(render_frame(frame, {"variables": {"*": {"ordered": True}}}))["pairs"]
    expected = {f"concentration {a}": exact.compute_centred_lbf(table, a) for a in (1, 8, 64)}
    expected |= {"general": exact.compute_general_lbf([table]), "trend": exact.compute_trend_lbf([table])}
    assert pair["parts"] == pytest.approx(expected, abs=6e-4)
    assert pair["spearman"] == pytest.approx(frame.rank().corr().iloc[0, 1], abs=1e-4)


def test_exactly_the_pairs_with_evidence_for_independence_have_an_effect_bound():
    pairs = parse_page_data(render_frame(load_election()))["pairs"]
    is_independent = [pair["evidence"].endswith("for independence") for pair in pairs]
    assert any(is_independent)
    assert ["effect_bound" in pair for pair in pairs] == is_independent


def test_a_declared_empty_level_counts_under_the_uniform_prior():
    levels = {"variables": {"a": {"levels": ["r0", "r1", "unseen"]}}}
    (pair,) = parse_page_data(render_frame(exact.make_records([[9, 2, 4], [3, 8, 1]]), levels))["pairs"]
    assert pair["priors"][1][0] == pytest.approx(exact.compute_uniform_lbf([[9, 2, 4], [3, 8, 1], [0, 0, 0]]), abs=6e-4)


def test_a_one_sided_analysis_has_one_sided_curves():
    (pair,) = parse_page_data(render_frame(exact.make_records([[5, 40], [40, 5]]), alternative="positive"))["pairs"]
    assert pair["priors"][1][0] == pytest.approx(-3.1897, abs=6e-4)


def test_expected_counts_are_computed_within_strata():
    tables = {"east": [[40, 10], [8, 2]], "west": [[1, 6], [9, 44]]}
    frame = pd.concat(exact.make_records(table).assign(site=site) for site, table in tables.items())
    data = parse_page_data(render_frame(frame, strata=["site"]))
    (pair,) = data["pairs"]
    expected = [expected_freq(table) for table in tables.values()]
    assert data["strata"] == {"names": ["site = east", "site = west"], "count": 2}
    assert get_cells(pair).tolist() == [[[41, 16], [17, 46]], *tables.values()]
    np.testing.assert_allclose(get_cells(pair, "expected"), [sum(expected), *expected], atol=6e-4)
    assert pair["priors"][0][0] == pytest.approx(exact.compute_general_lbf(list(tables.values()), [1]), abs=6e-4)
    expected_separate_lbf = exact.compute_log_mean(
        [sum(exact.compute_centred_lbf(table, a) for table in tables.values()) for a in (1, 8, 64)]
    )
    assert pair["parts"]["separate in each stratum"] == pytest.approx(expected_separate_lbf, abs=6e-4)


def make_heights(level_count):
    """Return counts by [level, sex], in which the share of men rises with the level and both extremes are rare."""
    totals = 200 - 6 * np.abs(2 * np.arange(level_count) - level_count) * 30 // level_count
    men = (totals * np.linspace(0.05, 0.95, level_count)).round().astype(int)
    return np.column_stack([totals - men, men])


@pytest.mark.parametrize("level_count", [20, 40])
@pytest.mark.parametrize("is_ordered", [True, False])
def test_levels_follow_the_pattern_and_only_adjacent_levels_merge(level_count, is_ordered):
    counts = make_heights(level_count)
    labels = [f"h{number}" for number in np.random.default_rng(0).permutation(level_count)]
    frame = exact.make_records(counts).replace({f"r{index}": label for index, label in enumerate(labels)})
    data = parse_page_data(render_frame(frame, {"variables": {"a": {"levels": labels} if is_ordered else {}}}))
    (pair,) = data["pairs"]
    (displayed,) = get_cells(pair)
    assert len(displayed) == 20 if level_count == 20 else 12 < len(displayed) <= 24
    # Merging adjacent levels keeps a subset of the cumulative counts.
    assert set(map(tuple, displayed.cumsum(axis=0))) <= set(map(tuple, counts.cumsum(axis=0)))
    assert displayed.sum() == counts.sum()
    row_labels = get_level_labels(data, pair)[0]
    assert row_labels[0].startswith(labels[0])
    assert row_labels == labels or level_count > 24


def test_two_unordered_variables_are_arranged_along_a_diagonal():
    band = 2 + 60 * np.exp(-np.square(np.subtract.outer(np.arange(6), np.arange(6))) / 2)
    shuffled = band.astype(int)[np.ix_([3, 0, 5, 1, 4, 2], [2, 5, 0, 3, 1, 4])]
    (pair,) = parse_page_data(render_frame(exact.make_records(shuffled)))["pairs"]
    assert get_cells(pair).tolist() == [band.astype(int).tolist()]


def test_a_table_with_two_occupied_levels_keeps_the_order_of_its_odds_ratio():
    frame = pd.concat([exact.make_records([[5, 20], [30, 10]]), pd.DataFrame({"a": ["r2"] * 9, "b": None})])
    (pair,) = parse_page_data(render_frame(frame))["pairs"]
    assert get_cells(pair).tolist() == [[[5, 20], [30, 10]]]
    assert pair["odds_ratio"] == pytest.approx(5 * 10 / (20 * 30), rel=1e-4)


def test_findings_and_heat_map_pairs_beyond_top_have_tables():
    frame = load_election()
    data = parse_page_data(render_frame(frame, top=2))
    unranked_pairs = [pair for pair in data["pairs"] if "rank" not in pair]
    assert any(pair.get("relation") == "direct" for pair in unranked_pairs)
    for pair in unranked_pairs:
        a, b = (variable["name"] for variable in get_pair_variables(data, pair))
        assert get_cells(pair).tolist() == [
            pd.crosstab(frame[a], frame[b]).loc[*get_level_labels(data, pair)].values.tolist()
        ]
        assert pair["lbf"] == pytest.approx(compute_election_lbf(frame, a, b), abs=1e-4)


def test_a_weighted_table_has_weighted_counts_and_the_record_count():
    frame = exact.make_records([[30, 10], [10, 30]])
    frame["w"] = np.where(frame["a"] == "r0", 3.5, 1.0)
    (pair,) = parse_page_data(render_frame(frame, {"weight": "w"}))["pairs"]
    np.testing.assert_allclose(get_cells(pair)[0], np.array([[105, 35], [10, 30]]) * 80 / 180, atol=6e-4)
    assert pair["n"] == 80
    effective_counts = get_cells(pair)[0] / pair["design_effect"]
    expected = expected_freq(effective_counts)
    np.testing.assert_allclose(
        get_cells(pair, "residuals")[0], (effective_counts - expected) / expected**0.5, atol=6e-3
    )


@pytest.mark.parametrize(
    ("selection", "shape", "pair_count"),
    [
        ({}, (8, 8), 28),
        ({"targets": ["vote", "party"]}, (7, 2), 13),
        ({"pairs": [["vote", "party"], ["income", "vote"]]}, (3, 3), 2),
    ],
)
def test_heat_map_contains_exactly_the_tested_pairs(selection, shape, pair_count):
    frame = load_election()
    data = parse_page_data(render_frame(frame, **selection))
    heat_map = data["heatMap"]
    rows, columns = (
        [data["variables"][str(index)]["name"] for index in heat_map[side]] for side in ("rows", "columns")
    )
    scored_cells = [(rows[i], columns[j], lbf) for (i, j), lbf in np.ndenumerate(heat_map["lbf"]) if lbf is not None]
    assert (len(rows), len(columns)) == shape
    assert len({frozenset(cell[:2]) for cell in scored_cells}) == pair_count
    for a, b, lbf in scored_cells:
        assert lbf == pytest.approx(compute_election_lbf(frame, a, b), abs=6e-4)


@pytest.mark.parametrize("selection", [{}, {"targets": ["v0", "v1", "v2", "v3"]}])
def test_heat_map_places_associated_variables_next_to_each_other(selection):
    rng = np.random.default_rng(0)
    factors = rng.integers(2, size=(2, 400))
    frame = pd.DataFrame({f"v{index}": factors[index % 2] ^ (rng.random(400) < 0.1) for index in range(10)})
    heat_map = parse_page_data(render_frame(frame, **selection))["heatMap"]
    for axis in ("rows", "columns"):
        assert np.count_nonzero(np.diff(np.array(heat_map[axis]) % 2)) == 1
