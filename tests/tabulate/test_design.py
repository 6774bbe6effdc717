"""Survey designs: weighted tables, design effects, and Rao and Scott's p-values against R's survey package."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from support import exact
from support.r import run_r
from support.stages import open_ranking

from pairbayes import PairbayesError, scan
from pairbayes.tabulate.design import estimate_variances
from pairbayes.tabulate.pair_tables import tabulate_pairs
from pairbayes.tabulate.shuffle import shuffle_columns

DESIGN = {"weight": "w", "cluster": "unit", "design_strata": "region"}
DESIGN_COLUMNS = ["w", "unit", "region"]


def draw_survey(seed, unit_count, row_count=600):
    """Return clustered answers with missing values, a rare level that leaves a cell empty, and unequal weights."""
    rng = np.random.default_rng(seed)
    units = np.append(np.arange(unit_count), rng.integers(unit_count, size=row_count - unit_count))
    scores = rng.standard_normal((4, row_count)) + 0.6 * rng.standard_normal((4, unit_count))[:, units]
    scores[1] += 0.3 * scores[0]
    edges = {"a": [0], "b": [-0.5, 0.6], "c": [-1, 0, 0.5, 1], "d": [0.2, 2.3]}
    frame = pd.DataFrame({name: np.searchsorted(edges[name], score) for name, score in zip(edges, scores, strict=True)})
    frame.loc[(frame["d"] == 2) & (frame["c"] == 0), "d"] = 1
    frame = frame.map("L{}".format).mask(rng.random(frame.shape) < [0, 0.1, 0.05, 0])
    return frame.assign(w=rng.lognormal(3, 0.6, row_count).round(3), unit=units // 4, region=units % 4)


def compute_p_values_in_r(tmp_path, frame, report, design, subset="TRUE"):
    frame.to_csv(tmp_path / "d.csv", index=False)
    arguments = {
        "ids": design.get("cluster", "1"),
        "strata": design.get("design_strata"),
        "weights": design.get("weight"),
    }
    formulas = ", ".join(f"~{a} + {b}" for a, b in zip(report["variable_a"], report["variable_b"], strict=True))
    script = f"""
        library(survey)
        options(survey.lonely.psu = "adjust")
        data <- read.csv("{tmp_path / "d.csv"}", na.strings = "")
        design <- svydesign({", ".join(f"{key} = ~{name}" for key, name in arguments.items() if name)},
                            nest = TRUE, data = data[!is.na(data$w), ])
        for (formula in c({formulas})) cat(sprintf("%.15g\\n", svychisq(formula, subset(design, {subset}))$p.value))
    """
    return list(map(float, run_r(script, ["survey"]).split()))


@pytest.mark.parametrize(
    ("unit_count", "keys"),
    [
        (12, DESIGN),
        (40, DESIGN),
        (300, DESIGN),
        (300, ["weight"]),
        (300, ["weight", "design_strata"]),
        (200, ["cluster"]),
    ],
)
def test_p_values_match_svychisq(tmp_path, unit_count, keys):
    frame, design = draw_survey(unit_count, unit_count), {key: DESIGN[key] for key in keys}
    report = scan(frame, **design, exclude=[name for name in DESIGN_COLUMNS if name not in design.values()])
    assert len(report) == 6
    assert report["p_value"].tolist() == pytest.approx(compute_p_values_in_r(tmp_path, frame, report, design), rel=1e-7)


def test_a_subpopulation_unusual_weights_and_a_lonely_unit_match_svychisq(tmp_path):
    frame = draw_survey(1, 40).assign(age=np.random.default_rng(1).integers(18, 90, 600))
    frame.loc[(frame["region"] == 0) & (frame["unit"] < 2), "age"] = 99
    frame.loc[frame["region"] == 3, "unit"] = 0
    frame.loc[50:59, "w"], frame.loc[60:69, "w"] = 0, np.nan
    report = scan(frame, **DESIGN, where={"age": {"min": 25, "max": 80}}, targets=["a", "b"], against=["b", "c"])
    expected = compute_p_values_in_r(tmp_path, frame, report, DESIGN, "age >= 25 & age <= 80")
    assert report["p_value"].tolist() == pytest.approx(expected, rel=1e-7)
    assert report.attrs["summary"]["records"] == (frame["age"].between(25, 80) & (frame["w"] > 0)).sum()


@pytest.mark.parametrize("unit_count", [10, 250])
def test_the_lbf_is_that_of_the_weighted_table_over_the_largest_design_effect(unit_count):
    frame = draw_survey(2, unit_count).dropna().assign(unit=lambda rows: rows["unit"] * 4 + rows["region"])
    for row in scan(frame.drop(columns="region"), weight="w", cluster="unit", prior="centred").itertuples():
        weights = frame["w"] / frame["w"].mean()
        u, v = (pd.get_dummies(frame[name], dtype=float).to_numpy() for name in (row.variable_a, row.variable_b))
        table, (p, q) = (u.T * weights.to_numpy()) @ v, (np.average(x, axis=0, weights=weights) for x in (u, v))
        expected = len(frame) * np.outer(p, q)
        influence = ((u - p)[:, :, None] * (v - q)[:, None] / np.sqrt(expected)).reshape(len(frame), -1)
        totals = pd.DataFrame(influence).mul(weights.to_numpy(), axis=0).groupby(frame["unit"].to_numpy()).sum()
        eigenvalues = np.linalg.eigvalsh(len(totals) * totals.cov())
        chi_square, degrees = ((table - expected) ** 2 / expected).sum(), (len(p) - 1) * (len(q) - 1)
        shape = eigenvalues.sum() ** 2 / (eigenvalues**2).sum()
        p_value = stats.f.sf(chi_square / eigenvalues.sum(), shape, shape * (len(totals) - 1))
        matched = chi_square / stats.chi2.isf(p_value, degrees) * (p_value < 0.5)
        effect = max((weights**2).mean(), eigenvalues.sum() / degrees, matched)
        assert (row.n, row.lbf) == (len(frame), pytest.approx(exact.compute_fractional_lbf(table / effect), abs=1e-6))


def test_scale_row_order_and_threads_change_nothing():
    frame = draw_survey(3, 300)
    expected = scan(frame, **DESIGN, threads=1)
    pd.testing.assert_frame_equal(scan(frame, **DESIGN, threads=3), expected, check_exact=True)
    pd.testing.assert_frame_equal(
        scan(frame.assign(w=frame["w"] * 1e6).sample(frac=1, random_state=0), **DESIGN), expected
    )


def test_repeating_every_record_in_its_cluster_adds_little_evidence():
    frame = exact.make_records([[40, 20], [20, 40]])
    repeated = pd.concat([frame.assign(person=np.arange(120))] * 5)
    assert scan(repeated, cluster="person").loc[0, "lbf"] == pytest.approx(scan(frame).loc[0, "lbf"], abs=0.7)
    assert scan(repeated, id="person", cluster="person").loc[0, "n"] == 600


@pytest.mark.parametrize("options", [{}, {"strata": ["group"]}, {"match_on": "group"}])
def test_clustered_noise_on_ordered_scales_is_no_discovery(options):
    rng, discovery_count = np.random.default_rng(4), 0
    for _ in range(10):
        units = rng.integers(25, size=1000)
        scores = rng.standard_normal((1000, 8)) + rng.standard_normal((25, 8))[units]
        frame = pd.DataFrame(np.searchsorted([-1.5, -0.5, 0.5, 1.5], scores)).add_prefix("v")
        frame = frame.assign(unit=units, group=rng.integers(4 if "strata" in options else 100, size=1000))
        discovery_count += scan(frame, cluster="unit", **options).attrs["summary"]["discoveries"]
    assert discovery_count <= 1


def test_strata_under_a_trivial_design_give_about_the_unweighted_result():
    frame = draw_survey(5, 600)[["a", "b", "c"]].assign(group=np.arange(600) % 60, w=1.5)
    weighted, plain = (scan(frame, strata=["group"], **keys).iloc[0] for keys in ({"weight": "w"}, {"exclude": "w"}))
    assert weighted["lbf"] == pytest.approx(plain["lbf"], rel=0.25, abs=0.5)
    assert np.log(weighted["p_value"]) == pytest.approx(np.log(plain["p_value"]), rel=0.25)


def test_variances_match_svytotal(tmp_path):
    frame = draw_survey(6, 40)
    frame.to_csv(tmp_path / "d.csv", index=False)
    script = f"""
        library(survey)
        design <- svydesign(~unit, strata = ~region, weights = ~w, nest = TRUE, data = read.csv("{tmp_path / "d.csv"}"))
        cat(sprintf("%.15g", vcov(svytotal(~I(as.numeric(a == "L1" & d == "L0")), design))))
    """
    gradients = np.zeros((1, 2, 3, 1))
    gradients[0, 1, 0] = frame["w"].mean()
    with open_ranking(frame, **DESIGN) as (ranking, _):
        assert estimate_variances(ranking.data, 0, 3, gradients)[0] == pytest.approx(float(run_r(script, ["survey"])))


@pytest.mark.parametrize("design", [DESIGN, {"exclude": DESIGN_COLUMNS}])
def test_chosen_pairs_are_tabulated_within_the_levels_of_a_further_variable(design):
    frame = draw_survey(7, 40)
    with open_ranking(frame, **design) as (ranking, _):
        batches = list(tabulate_pairs(ranking.data, np.array([3, 0]), np.array([0, 2]), stratifier=1))
    assert sorted(np.concatenate([indices for indices, _ in batches])) == [0, 1]
    for (index,), tables in batches:
        names = [["d", "a", "b"], ["a", "c", "b"]][index]
        rows = frame.dropna(subset=names).astype(dict.fromkeys(names, "category"))
        weights = rows["w"] / rows["w"].mean() if "weight" in design else rows["w"] ** 0
        expected = weights.groupby([rows[name] for name in names], observed=False).sum()
        assert tables.display_counts.ravel() == pytest.approx(expected.to_numpy())


def test_a_shuffle_keeps_the_correlation_within_clusters():
    units = np.random.default_rng(8).integers(30, size=600)
    frame = pd.DataFrame({"a": units % 2, "b": units % 2, "unit": units})
    with open_ranking(frame, cluster="unit") as (ranking, _):
        a, b = (variable.codes for variable in shuffle_columns(ranking.data, [0]).variables)
    assert (pd.Series(a).groupby(units).nunique() == 1).all()
    assert 0.2 < np.mean(a == b) < 0.8


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"w": [-1] + [1] * 599}, DESIGN, "data row 1: a weight must be a number that is not negative; got '-1'"),
        ({"w": "heavy"}, DESIGN, "got 'heavy'"),
        ({"w": 0}, DESIGN, "no positive value"),
        ({"unit": [1, None] * 300}, DESIGN, "`cluster`: column 'unit' is missing in 300"),
        ({"unit": 1}, DESIGN, "more sampling units than design strata; got 4 in 4"),
        ({"n": 2}, {"weight": "w", "count": "n"}, "table of counts"),
        ({}, {"weight": "w", "cluster": "w"}, "different columns"),
        ({}, {"weight": "ww"}, "Did you mean 'w'"),
        ({}, {"weight": "w", "targets": ["w"]}, "the survey weight"),
        ({}, {"where": {"a": {"min": 1}}}, "non-numeric"),
        ({}, {"where": {"w": {"min": 2, "max": 1}}}, "must not exceed"),
        ({}, {"where": {"w": {"max": 0}}}, "matches 0 of 600"),
    ],
)
def test_a_mistake_is_named(change, options, message):
    with pytest.raises(PairbayesError, match=message):
        scan(draw_survey(9, 40).assign(**change), **options)


def test_an_id_written_as_an_integer_and_as_a_float_is_one_cluster():
    frame = draw_survey(14, 40)
    mixed = frame.assign(unit=[f"{unit}{'.0' * (row % 2)}" for row, unit in enumerate(frame["unit"])])
    assert scan(mixed, **DESIGN)["lbf"].tolist() == scan(frame, **DESIGN)["lbf"].tolist()


def test_a_table_over_the_limit_is_skipped_with_its_reason():
    codes = np.random.default_rng(10).integers(70, size=(3000, 2))
    frame = pd.DataFrame(codes, columns=["a", "b"]).map("L{}".format).assign(c=codes[:, 0] % 2, w=1.5)
    summary = scan(frame, weight="w").attrs["summary"]
    assert (summary["scored"], summary["skipped"]) == (2, 1)


@pytest.mark.parametrize(
    ("name", "mean", "is_weight"),
    [
        ("WTMEC2YR", 3e4, True),
        ("sampling_weight", 900, True),
        ("weight", 1, True),
        ("weight", 70, False),
        ("dose", 1, False),
    ],
)
def test_an_evident_weight_is_not_ranked_and_the_note_gives_its_key(name, mean, is_weight):
    frame = draw_survey(11, 40)
    report = scan(frame[["a", "b"]].assign(**{name: frame["w"] * mean / frame["w"].mean()}))
    assert len(report) == (1 if is_weight else 3)
    assert any(f"`weight: {name}`" in str(value) for value in report.attrs["summary"].values()) == is_weight


@pytest.mark.parametrize(
    ("scales", "is_design"),
    [
        ({"fnlwgt": 2e5}, True),
        ({"household_weight": 900}, True),
        ({"commonweight": 1}, True),
        ({"salinity_psu": 35}, False),
        ({"initial_weight": 40, "final_weight": 70}, False),
    ],
)
def test_measurements_are_distinguished_from_design_columns(scales, is_design):
    frame = draw_survey(11, 40)
    columns = {name: frame["w"] * scale / frame["w"].mean() for name, scale in scales.items()}
    report = scan(frame[["a", "b"]].assign(**columns))
    assert {*report["variable_a"], *report["variable_b"]} == {"a", "b", *([] if is_design else scales)}


def test_the_own_missing_tokens_of_a_cluster_or_design_strata_column_apply():
    frame = draw_survey(12, 40)
    with pytest.raises(PairbayesError, match="`cluster`: column 'unit' is missing in"):
        scan(frame.assign(unit=frame["unit"].replace(3, -9)), variables={"unit": {"missing": ["-9"]}}, **DESIGN)
    renamed = frame.assign(region=frame["region"].map(dict(enumerate(["AF", "EU", "NA", "SA"]))))
    report = scan(renamed, variables={"region": {"missing": []}}, **DESIGN)
    assert report["p_value"].tolist() == scan(frame, **DESIGN)["p_value"].tolist()


def test_an_excluded_weight_is_refused_with_the_reason():
    with pytest.raises(PairbayesError, match=r"`weight`: column 'w' is not read \(excluded\)"):
        scan(draw_survey(9, 40), weight="w", exclude=["w"])


@pytest.mark.parametrize("options", [{"strata": ["COLUMN"]}, {"where": {"COLUMN": ["0", "1"]}}])
def test_the_design_strata_select_and_stratify_as_a_copy_of_them_does(options):
    frame = draw_survey(13, 40)
    named, copied = (json.loads(json.dumps(options).replace("COLUMN", name)) for name in ("region", "copy"))
    report = scan(frame, **DESIGN, **named)
    expected = scan(frame.assign(copy=frame["region"]), **DESIGN, **copied, targets=[*"abcd"], against=[*"abcd"])
    assert len(report) == 6 and report["lbf"].tolist() == expected["lbf"].tolist()
