"""Tests of columns with nearly one label per row."""

import numpy as np
import pandas as pd
import pytest
from ingest.helpers import format_csv, get_column_notes

ROW_COUNT = 16_000
FORMATTERS = {
    "shortest": repr,
    "two decimals": lambda value: f"{value * 1000:.2f}",
    "decimal comma": lambda value: f"{value:.6f}".replace(".", ","),
    "exponent": lambda value: f"{value:.8e}",
    "whole": lambda value: str(round(value * 1e6)),
}


def format_with_category_column(cells):
    return format_csv({"x": cells, "arm": ["a", "b"] * (len(cells) // 2)}, ";")


@pytest.mark.parametrize("number_format", FORMATTERS)
def test_bins_match_pandas_qcut(read_content, number_format):
    rng, format_cell = np.random.default_rng(0), FORMATTERS[number_format]
    cells = [format_cell(value) for value in rng.normal(size=ROW_COUNT).tolist()]
    token = cells[-1]  # It first occurs among the last labels.
    cells[::50] = ["NA"] * (ROW_COUNT // 50)
    values = pd.Series([np.nan if cell in ("NA", token) else float(cell.replace(",", ".")) for cell in cells])
    dataset = read_content(format_with_category_column(cells), missing=["NA", token])
    assert dataset.variables[0].codes.tolist() == pd.qcut(values, 5, labels=False).fillna(5).tolist()
    assert get_column_notes(dataset)["x"].treatment.startswith(f"{values.nunique():,} distinct numbers")


@pytest.mark.parametrize(
    ("cells", "reason"),
    [
        ([str(row) for row in range(ROW_COUNT)], "identifier"),
        ([f"R_{row:06x}0" for row in range(ROW_COUNT)], f"{ROW_COUNT - 2:,} labels"),
        (pd.date_range("2026-01-01", periods=ROW_COUNT, freq="min").astype(str).tolist(), "dates or times"),
    ],
)
def test_ids_and_timestamps_are_skipped_with_missing_counts(read_content, cells, reason):
    note = get_column_notes(read_content(format_with_category_column([*cells[:-1], ""]), missing=["", cells[-2]]))["x"]
    assert reason in note.reason
    assert (note.n, note.n_missing) == (ROW_COUNT - 2, 2)


@pytest.mark.parametrize("outlier_label", ["haemolysed", "3,5"])
def test_single_nonconforming_final_label_is_detected(read_content, outlier_label):
    cells = [f"{row / 7:.4f}" for row in range(ROW_COUNT - 1)]
    assert (
        "mixed with 1 text label"
        in get_column_notes(read_content(format_with_category_column([*cells, outlier_label])))["x"].reason
    )
