"""Titles, repeated headers, footers and summary rows, in text files and workbooks."""

import csv
import io
import random
import re

import openpyxl
import pytest
import yaml
from ingest.helpers import decode_variables, format_csv, get_column_notes, read_path

from pairbayes.core.errors import PairbayesError
from pairbayes.ingest.readers import delimited, workbook

RNG = random.Random(0)
COLUMNS = {
    "ward": RNG.choices(["east", "west"], k=60),
    "sex": RNG.choices("FM", k=60),
    "fever": RNG.choices("01", k=60),
    "stay": RNG.choices("123", k=60),
}
CLEAN = format_csv(COLUMNS)
HEADER, *ROWS = CLEAN.splitlines(keepends=True)
BODY = "".join(ROWS)
FOOTERS = [
    "Source: ward records\n",
    "\nData were collected by the day staff\n",
    "\nLegend\nF,female\nM,male\n",
    "\n1 = yes\n0 = no\n",
    "---\nDataset: admissions\nGroup by: ward, sex, fever, stay\n---\n",
    "* Provisional figures, subject to revision\n\n\n",
    "\nChecked by:,J. Roe\nDate,2026-01-04\n",
    "(60 rows)\n",
    "Total,,31,118\n",
    "\nMean,,0.52,1.97\nMax,,1,3\n",
    "Total,,31,118\n\nNote: one ward was closed\n",
]


def save_workbook(path, text, **cells):
    book = openpyxl.Workbook()
    for row in csv.reader(io.StringIO(text)):
        book.active.append([int(cell) if cell.isdigit() else cell or None for cell in row])
    for address, value in cells.items():
        book.active[address] = value
    book.save(path)
    return path


@pytest.fixture(params=["ragged", "padded", "workbook", "streamed workbook"])
def read_rows(request, read_content, tmp_path, monkeypatch):
    """Return a function that reads CSV text as typed, as a spreadsheet exports it, or from a workbook."""

    def read_rows(text, **options):
        if request.param == "streamed workbook":
            monkeypatch.setattr(workbook, "_inspect_archive", lambda path: True)
        if "workbook" in request.param:
            return read_path(save_workbook(tmp_path / "data.xlsx", text), **options)
        if request.param == "padded":
            lines = text.splitlines()
            width = max(line.count(",") for line in lines)
            text = "".join(f"{line}{',' * (width - line.count(','))}\n" for line in lines)
        return read_content(text, **options)

    return read_rows


def parse_advice(message, key):
    return yaml.safe_load(re.search(rf"`({key}: [^`]+)`", message)[1])


@pytest.mark.parametrize("footer", FOOTERS)
def test_footer_is_dropped_with_a_note(read_rows, footer):
    dataset = read_rows(CLEAN + footer)
    assert decode_variables(dataset) == COLUMNS
    assert any("`skip_footer`" in note or "`exact: true`" in note for note in dataset.notes)


@pytest.mark.parametrize("last_row", ["north,X,1,2", "\nnorth,F,1,2", "north,,,", "Total,,1,2", "Max,,1,7", "\n,,1,"])
def test_last_record_with_rare_labels_is_kept(read_rows, last_row):
    assert read_rows(f"{CLEAN}{last_row}\n").record_count == 61


def test_exact_and_skip_footer_override_detection(read_rows):
    assert read_rows(CLEAN + "Total,,31,118\n", exact=True).record_count == 61
    assert read_rows(CLEAN + "Source: ward records,,,\n", skip_footer=0).record_count == 61
    assert decode_variables(read_rows(CLEAN + "\neast,F\nwest,M,1,1\n\n", skip_footer=3)) == COLUMNS
    with pytest.raises(PairbayesError, match="`skip_footer`"):
        read_rows(CLEAN, skip_footer=99)


@pytest.mark.parametrize("row_count", [1, 7, 40])
def test_skip_footer_spans_chunks(read_content, monkeypatch, row_count):
    monkeypatch.setattr(delimited, "CHUNK_SIZE_RANGE", (50, 50))
    dataset = read_content(HEADER + BODY * 6 + 'an "open quote\n' * row_count + "\n" * 200, skip_footer=row_count)
    assert decode_variables(dataset) == {name: cells * 6 for name, cells in COLUMNS.items()}


def test_notes_may_outnumber_the_rows(read_content):
    notes = "".join(f'"Caveat {index}: counts are provisional; see the help, part {index}"\n' for index in range(40))
    assert read_content(f'a\tb\tCount\nx\tp\t1\nx\tq\t2\ny\tp\t3\ny\tq\t4\n"---"\n{notes}').record_count == 10


@pytest.mark.parametrize("title", ["", "Ward audit\n", "Ward audit\n\n", "Audit\nExported:,2026-01-04\n"])
@pytest.mark.parametrize(
    ("header", "names"),
    [
        ("Q1,Q2,Q3,Q4\n" + HEADER, ["Q1 | ward", "Q2 | sex", "Q3 | fever", "Q4 | stay"]),
        ("Person,,Course,\n" + HEADER, ["Person | ward", "Person | sex", "Course | fever", "Course | stay"]),
    ],
)
def test_title_above_two_header_rows_is_dropped(read_rows, title, header, names):
    dataset = read_rows(title + header + BODY + "\nSource: ward records\n", header=2)
    assert decode_variables(dataset) == dict(zip(names, COLUMNS.values(), strict=True))


@pytest.mark.parametrize("options", [{}, {"header": 2}, {"header": 3}])
@pytest.mark.parametrize("cell", ["{'ImportId': 'QID1'}", '"{""ImportId"":""QID1""}"'])
def test_qualtrics_import_ids_are_neither_names_nor_data(read_rows, cell, options):
    dataset = read_rows(f"Q1,Q2,Q3,Q4\n{HEADER}{cell},{cell},{cell},{cell}\n{BODY}", **options)
    assert (dataset.record_count, next(iter(decode_variables(dataset)))) == (60, "Q1 | ward")


@pytest.mark.parametrize("notes", ["Ward audit\nBy,day staff,Checked,no\n", "By,day staff,Checked,no\nOn,Monday\n\n"])
def test_skip_rows_advice_works(read_rows, notes):
    with pytest.raises(PairbayesError) as raised:
        read_rows(notes + CLEAN)
    assert decode_variables(read_rows(notes + CLEAN, **parse_advice(str(raised.value), "skip_rows"))) == COLUMNS


@pytest.mark.parametrize("options", [{}, {"header": 2}])
def test_header_advice_works(read_rows, options):
    text = f"Ward audit\nQ1,Q2,Q3,Q4\n{HEADER}name,code,flag,days\n{BODY}"
    with pytest.raises(PairbayesError) as raised:
        read_rows(text, **options)
    actual = decode_variables(read_rows(text, **parse_advice(str(raised.value), "header")))
    assert (next(iter(actual)), list(actual.values())) == ("Q1 | ward | name", list(COLUMNS.values()))


def test_header_with_blank_names_is_not_a_title(read_rows):
    dataset = read_rows("name,,\n" + "".join(f"p{index},{index + 10},{index * 3}\n" for index in range(15)))
    assert (dataset.record_count, list(get_column_notes(dataset))) == (15, ["name", "V2", "V3"])


@pytest.mark.parametrize("header", [HEADER, '"ward, or unit","sex","fever","stay"\n', "Ward audit,,,\n" + HEADER])
def test_concatenated_files_with_byte_order_marks(read_content, header):
    parts = (f"\ufeff{header}{''.join(ROWS[start : start + 20])}" for start in (0, 20, 40))
    assert list(decode_variables(read_content("".join(parts))).values()) == list(COLUMNS.values())


def test_repeated_header_of_two_rows(read_rows):
    assert read_rows(f"Q1,Q2,Q3,Q4\n{CLEAN}" * 3, header=2).record_count == 180


def test_repeated_header_among_checkboxes_labeled_with_their_names(read_rows):
    part = "site,Dog,Cat\n" + "a,Dog,Cat\nb,Dog,\na,,Cat\nb,,\n" * 5
    assert read_rows(part * 3).record_count == 60
    assert read_rows("Dog,Cat\n" + "Dog,\n,Cat\n" * 20 + "Dog,Cat\n").record_count == 41


def test_repeated_header_among_sparse_checkboxes(read_content):
    names = ["Dog", "Cat", "Fish", "Bird", "Horse", "Snake"]
    part = format_csv(
        {name: [name if row % 6 == index else None for row in range(60)] for index, name in enumerate(names)}
    )
    assert (read_content(part * 3).record_count, read_content(part * 3, exact=True).record_count) == (180, 182)


def test_header_repeated_in_another_order_raises(get_error_message):
    assert "data row 61 " in get_error_message(f"{CLEAN}sex,ward,fever,stay\n{BODY}")


@pytest.mark.parametrize("row", ["Total,,31,118", "east total,,31,118", "Subtotal,60,31,", "Note: second batch,,,"])
def test_summary_rows_between_groups_are_dropped(read_content, row):
    dataset = read_content(HEADER + f"{BODY}{row}\n" * 2 + BODY)
    assert dataset.record_count == 180 and "2 row(s)" in dataset.notes[0]


def test_level_named_total_among_records_is_kept(read_content):
    rows = (f"{'Partial' if index % 8 else 'Total'},{index * 1.5},{index % 3}\n" for index in range(81))
    assert read_content("hip,cost,stay\n" + "".join(rows)).record_count == 81


def test_gap_starts_a_legend_only_below_recognizable_records(read_content):
    assert read_content("a,b\n" + "x,p\ny,q\nx,q\n" * 9 + "\nx,exposed\ny,control\n").record_count == 27
    rows = [f"{'xy'[index % 2]},{'some words ' * (index + 1)}\n" for index in range(30)]
    assert read_content("".join(["a,comment\n", *rows[:20], "\n", *rows[20:]])).record_count == 30


@pytest.mark.parametrize("error", ["#N/A", "#NAME?", "#DIV/0!"])
@pytest.mark.parametrize("cells", [{}, {"CL1048576": "x"}])
def test_error_cells_are_missing(tmp_path, error, cells):
    path = save_workbook(tmp_path / "data.xlsx", f"a,b\nX,X\nX,\n,X\n{error},{error}\n", **cells)
    assert decode_variables(read_path(path))["a"] == ["X", "X", "(blank)", None]


@pytest.mark.parametrize("address", ["CL1048576", "A1048576", "XFD90000", "H200"])
def test_stray_cell_is_dropped_without_loading_the_used_range(tmp_path, monkeypatch, address):
    if address != "H200":
        monkeypatch.delattr(workbook, "_load_sheet")
    monkeypatch.setattr(workbook, "MAX_SPARSE_RANGE_CELLS", 2**20)
    dataset = read_path(save_workbook(tmp_path / "data.xlsx", CLEAN, **{address: 7}))
    assert decode_variables(dataset) == COLUMNS and "'7'" in dataset.notes[0]


def test_streamed_sheet_fills_merged_cells(tmp_path):
    book = openpyxl.load_workbook(save_workbook(tmp_path / "data.xlsx", "a,b\nx,p\n,q\ny,p\n", XFD9000="x"))
    book.active.merge_cells("A2:A3")
    book.save(tmp_path / "data.xlsx")
    assert decode_variables(read_path(tmp_path / "data.xlsx")) == {"a": list("xxy"), "b": list("pqp")}
