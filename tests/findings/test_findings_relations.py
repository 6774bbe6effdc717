"""Duplicate groups, relations and the selection of findings, on data with a known structure."""

import numpy as np
import pandas as pd
import pytest
from support.stages import open_ranking

from pairbayes.findings import compute_findings, discoveries


def compute_rows(frame, **options):
    """Return the findings by pair of names, with `explained_by` as a name, and the `Findings`."""
    with open_ranking(frame, 1, **options) as (ranking, directory):
        findings, names = compute_findings(ranking, directory), ranking.scored_pairs.plan.names
    rows = {
        (names[row.a], names[row.b]): row._replace(
            explained_by=None if row.explained_by is None else names[row.explained_by]
        )
        for row in findings.rows
    }
    return rows, findings


def copy_with_noise(rng, codes, share, level_count=2):
    return np.where(rng.random(len(codes)) < share, codes, rng.integers(level_count, size=len(codes)))


def make_fork(seed, row_count=2000):
    """Return a frame in which `a` and `b` are independent given `z`."""
    rng = np.random.default_rng(seed)
    z = rng.integers(2, size=row_count)
    return pd.DataFrame({"a": copy_with_noise(rng, z, 0.7), "b": copy_with_noise(rng, z, 0.6), "z": z})


@pytest.mark.parametrize("options", [{}, {"targets": "a"}, {"pairs": [["a", "b"], ["a", "z"]]}])
def test_common_cause_explains_link(options):
    rows, _ = compute_rows(make_fork(0), **options)
    assert (rows["a", "b"].relation, rows["a", "b"].explained_by) == ("indirect", "z")
    assert rows["a", "b"].lbf_adjusted < np.log(3)
    assert next(iter(rows)) == ("a", "z")
    assert rows["a", "z"].relation == "direct"


def test_search_keeps_strata():
    first, second = make_fork(1), make_fork(2)
    second.loc[:800, ["a", "b"]] = 1  # Without the strata, `a` and `b` are dependent given `z`.
    frame = pd.concat([first.assign(site="x"), second[:800].assign(site="y")], ignore_index=True)
    assert compute_rows(frame.drop(columns="site"))[0]["a", "b"].relation == "direct"
    assert compute_rows(frame, strata="site")[0]["a", "b"].explained_by == "z"


def test_missing_values_of_candidate_explain_nothing():
    rng = np.random.default_rng(3)
    a, b = rng.integers(2, size=(2, 2000))
    b[:300] = a[:300]
    z = copy_with_noise(rng, 2 * a + b, 0.7, 4).astype(object)
    z[:300] = None
    frame = pd.DataFrame({"a": a, "b": b, "z": z})
    assert compute_rows(frame)[0]["a", "b"].relation == "direct"


def test_recode_explains_nothing():
    rng = np.random.default_rng(4)
    grade = rng.integers(6, size=1500)
    frame = pd.DataFrame({"grade": grade, "band": grade // 3, "passed": rng.random(1500) < 0.1 + 0.15 * grade})
    relations = {pair: row.relation for pair, row in compute_rows(frame)[0].items()}
    assert relations == {("grade", "passed"): "direct", ("band", "passed"): "direct", ("grade", "band"): "recode"}


def test_two_binnings_and_dummy_columns_are_recodes():
    rng = np.random.default_rng(5)
    age, region = rng.integers(60, size=900), rng.integers(3, size=900)
    frame = pd.DataFrame({"decade": age // 10, "band": age // 15, "in_north": region == 0, "in_south": region == 1})
    rows, _ = compute_rows(frame)
    assert rows["decade", "band"].relation == rows["in_north", "in_south"].relation == "recode"


def test_rare_nested_items_are_not_recodes():
    index = np.arange(400)
    rows, _ = compute_rows(pd.DataFrame({"a": index < 6, "b": index < 7}))
    assert rows["a", "b"].relation == "direct"


@pytest.mark.parametrize(("label", "relation"), [("Refused", "nonresponse"), ("No car", "recode")])
def test_shared_level_explains_link(label, relation):
    rng = np.random.default_rng(6)
    frame = pd.DataFrame(rng.choice(["red", "green", "blue"], (1000, 2)), columns=["a", "b"])
    frame["c"] = frame["a"].where(rng.random(1000) < 0.5, "red")
    frame[:60] = label
    rows, _ = compute_rows(frame)
    assert (rows["a", "b"].relation, rows["a", "c"].relation) == (relation, "direct")
    assert label not in rows["a", "c"].description or relation == "recode"


def test_filter_question_explains_link_between_options():
    rng = np.random.default_rng(7)
    is_asked = np.arange(1000) >= 200
    options = {name: np.where(is_asked & (rng.random(1000) < 0.7), name, "") for name in ("tea", "rice")}
    rows, _ = compute_rows(pd.DataFrame({"eats out": np.where(is_asked, "Yes", "No"), **options}))
    assert rows["eats out", "tea"].relation == "recode"
    assert rows["tea", "rice"].explained_by == "eats out"


@pytest.mark.parametrize("row_count", [60, 6000])
def test_duplicates_match_factorized_codes(row_count):
    rng = np.random.default_rng(row_count)
    base = rng.integers(4, size=row_count)
    base[-2:] = 0, 1
    swapped = np.concatenate([base[:-2], [1, 0]])
    labels = [("a", "b", "c", None), ("z", "x", "y", None), (None, "b", "c", "a"), ("a", "b", "c", "d")]
    columns = [np.array(one, object)[codes] for codes in (base, swapped, base) for one in labels]
    frame = pd.DataFrame({f"v{index}": column for index, column in enumerate(columns)})
    originals = {}
    expected = {name: originals.setdefault(tuple(pd.factorize(frame[name])[0]), name) for name in frame}
    _, findings = compute_rows(frame)
    assert findings.duplicate_of == {name: original for name, original in expected.items() if name != original}
    assert findings.copy_counts[0] == 3


def test_sparse_items_are_grouped():
    items = {"a": range(5), "b": range(1, 6), "c": range(5), "d": range(5, 500), "e": range(3, 300)}
    frame = pd.DataFrame([(f"s{row}", item) for item, rows in items.items() for row in rows], columns=["id", "item"])
    assert compute_rows(frame, layout="long", id="id", item="item")[1].duplicate_of == {"c": "a", "d": "a"}


def test_target_is_not_hidden_by_perfect_match():
    frame = make_fork(8, 200)
    frame = frame.assign(twin=frame["z"], trait=frame["z"])
    rows, findings = compute_rows(frame, targets="trait")
    assert findings.duplicate_of == {"twin": "z"}
    assert (next(iter(rows)), rows["trait", "z"].relation) == (("trait", "z"), "direct")


def test_one_sided_analysis_keeps_reversed_copy():
    frame = make_fork(9, 300)
    frame.insert(0, "not z", 1 - frame["z"])
    assert ("a", "z") in compute_rows(frame, alternative="positive")[0]


@pytest.mark.parametrize("limit", [2, 2000])
def test_findings_do_not_depend_on_top(limit, monkeypatch):
    monkeypatch.setattr(discoveries, "MAX_FINDINGS", limit)
    frame = make_fork(10, 150)
    frame = frame.assign(**{f"copy{index}": frame["z"] for index in range(8)})
    (expected, _), (rows, findings) = compute_rows(frame), compute_rows(frame, top=5)
    assert list(rows) == list(expected)
    assert (len(rows), findings.is_truncated) == (min(limit, 3), limit == 2)
    assert [row.q_value for row in rows.values()] == pytest.approx(
        [row.q_value for row in expected.values()], abs=0, rel=1e-9
    )


def test_total_score_is_recode_of_its_items_only():
    rng = np.random.default_rng(11)
    trait = rng.integers(4, size=1500)
    frame = pd.DataFrame({f"q{index}": copy_with_noise(rng, trait, 0.6, 4) for index in range(7)})
    frame["q0"] = 3 - frame["q0"]
    frame["total"] = frame[["q1", "q2", "q3", "q4"]].sum(axis=1) + 3 - frame["q0"]
    rows, _ = compute_rows(frame)
    assert {pair for pair, row in rows.items() if row.relation == "recode"} == {(f"q{i}", "total") for i in range(5)}
    assert rows["q1", "q2"].relation == "direct"
