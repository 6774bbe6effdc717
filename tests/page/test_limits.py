"""Size limits and determinism of the page."""

import numpy as np
import pandas as pd
from page.pages import extract_text, get_cells, parse_page_data, render_frame
from support.project import EXAMPLE

MAX_PAGE_BYTES = 5_000_000


def test_long_names_and_many_columns_stay_within_the_size_limit():
    rng, prefix = np.random.default_rng(1), '<"😀' * 200
    labels = np.array([f"{prefix}{level}" for level in range(12)], object)
    frame = pd.DataFrame({f"{prefix}{column}": rng.choice(labels, 60) for column in range(320)})
    page = render_frame(frame, {"as": "category"}, top=2000)
    assert len(page.encode()) < MAX_PAGE_BYTES
    assert len(parse_page_data(page)["pairs"]) > 10
    assert "How each column was read" in extract_text(page, "columns")


def test_first_pair_has_a_table_even_above_the_cell_budget():
    row_indices = np.arange(6000)
    frame = pd.DataFrame(
        {"a": row_indices % 1500, "b": row_indices % 1500, "c": row_indices // 4, "site": row_indices // 3000}
    )
    page = render_frame(frame, {"as": "category"}, strata=["site"])
    first_pair, *other_pairs = parse_page_data(page)["pairs"]
    assert len(page.encode()) < MAX_PAGE_BYTES
    assert get_cells(first_pair).shape == (3, 24, 24)
    assert get_cells(first_pair)[0].sum() == 6000
    assert ["table" in pair for pair in other_pairs] == [False, False]


def test_a_second_run_writes_the_same_bytes(project):
    pages = []
    for output_directory in ("first", "second"):
        project.call_successfully("run", project.configure(EXAMPLE, output_dir=output_directory))
        pages.append((project.directory / output_directory / "main" / "report.html").read_bytes())
    assert pages[0] == pages[1]
    assert b"Strongest pairs" in pages[0]
