"""Terminal tables."""

from pairbayes.core.text import format_table


def test_format_table_aligns_cells_without_parsing_numbers():
    rows = [["", "007", "note"], ["1e3", "1.50", "x"], ["  part", "+2", ""]]
    assert format_table(rows, left_aligned_columns=(0, 2)).splitlines() == [
        "           007  note",
        "  1e3     1.50  x",
        "    part    +2",
    ]
