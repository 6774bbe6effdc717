import csv
import gzip
import io
import random

import pytest
from ingest.helpers import decode_variables, format_csv, get_column_notes, read_path

from pairbayes.core import limits
from pairbayes.core.errors import PairbayesError
from pairbayes.ingest.readers import delimited
from pairbayes.tabulate.pair_selection import ColumnLookup

COLUMNS = {"smoker": ["yes", "no", "no"] * 10, "ward": ["east", "west"] * 15, "stay": ["long"] * 12 + ["short"] * 18}
CLEAN = format_csv(COLUMNS)
HEADER, *ROWS = CLEAN.splitlines(keepends=True)
BODY = "".join(ROWS)
QUOTED = '"' + CLEAN.replace(",", '","').replace("\n", '"\n"')[:-1]
VARIANTS = {
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "spaces alone": QUOTED.replace(",", " "),
    "aligned columns": "".join("{:>8} {:>6} {:>7}\n".format(*line.split(",")) for line in CLEAN.split()),
    "columns padded on the right": "".join("{:8}{:6}{:7}\n".format(*line.split(",")) for line in CLEAN.split()),
    "cBioPortal": ("#Smoker,Ward,Stay\n#STRING,STRING,STRING\n#1,1,1\n" + CLEAN).replace(",", "\t"),
    "byte-order mark": "\ufeff" + QUOTED,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "padding": CLEAN.replace(",", " ,  "),
    "space before quotes": QUOTED.replace(",", ", "),
    "empty rows": "\n,,\n" + HEADER + "\n" + "".join(ROWS[:5]) + " \n,,\n,\n" + "".join(ROWS[5:]) + ",,\n\n",
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "trailing separator on the header": HEADER.replace("\n", ",\n") + BODY,
    "trailing separators on the data": HEADER + BODY.replace("\n", ",,\n"),
    "trailing separator on some rows": CLEAN.replace("short\n", "short,\n", 4),
    "title": "Ward survey\n" + CLEAN,
    "title with a comma": "Ward survey, 2026\n" + CLEAN,
    "title with many commas": "Wards, smoking, stays, and more\n" + CLEAN,
    "padded title": "Ward survey,,\nExported:,2026-01-04,\n,,\n" + CLEAN,
    "comments": "#version 2.4\n" * 300 + CLEAN,
    "Excel's hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "row names": "," + HEADER + "".join(f"{index},{row}" for index, row in enumerate(ROWS)),
    "one-short header": HEADER + "".join(f"car {index},{row}" for index, row in enumerate(ROWS)),
    "repeated header": HEADER + "".join(ROWS[:9]) + HEADER + "".join(ROWS[9:]),
    "footnote": CLEAN + ",,\nSource: ward records,,\n",
}


@pytest.fixture(autouse=True, params=["small", "large"])
def select_parser(request, monkeypatch):
    if request.param == "large":
        monkeypatch.setattr(delimited, "MIN_COMPILED_CODER_BYTES", 0)


@pytest.mark.parametrize("variant", VARIANTS)
def test_formatting_variants_equal_the_clean_file(read_content, variant):
    assert decode_variables(read_content(VARIANTS[variant])) == COLUMNS


@pytest.mark.parametrize("title", ["Traits\n", "Traits,\n", "Traits, 2026\n\n"])
def test_title_above_two_columns_is_skipped(read_content, title):
    dataset = read_content(
        title + format_csv({"isolate": [f"i{index}" for index in range(30)], "ward": COLUMNS["ward"]})
    )
    assert list(get_column_notes(dataset)) == ["isolate", "ward"]


def test_an_empty_row_under_the_header_does_not_make_it_a_title(read_content):
    assert decode_variables(read_content("a,b\n\nx,p\ny,q\nx,q\ny,p\n")) == {"a": list("xyxy"), "b": list("pqqp")}


@pytest.mark.parametrize("names", ["ABC", "012"])
def test_sequential_column_names_may_occur_as_labels(read_content, names):
    columns = {name: [*names[index:], *names[:index]] * 9 for index, name in enumerate(names)}
    assert decode_variables(read_content(format_csv(columns))) == columns


def test_a_header_may_start_like_a_comment(read_content):
    assert decode_variables(read_content("#" + HEADER + BODY.replace("\n", ",\n")))["#smoker"] == COLUMNS["smoker"]


def test_the_last_comment_may_be_the_header(read_content):
    assert decode_variables(read_content("##version 2\n##source x\n#" + CLEAN))["#smoker"] == COLUMNS["smoker"]


def test_consecutive_spaces_may_delimit_a_blank_cell(read_content):
    assert decode_variables(read_content("a b c\n" + "x  p\ny u q\ny v p\n" * 3))["b"] == [None, "u", "v"] * 3


def test_the_first_part_of_a_joined_header_names_its_column(read_content, get_error_message):
    content = "Q1,Q2,,N\nSmoker?,Pet,Vet,People\nyes,cat,a,3\nno,dog,b,4\n"
    dataset = read_content(content, header=2, count="N")
    assert (dataset.record_count, list(decode_variables(dataset))) == (7, ["Q1 | Smoker?", "Q2 | Pet", "Q2 | Vet"])
    assert ColumnLookup(dataset).get_index("Q1", "pairs") == 0
    assert "starts the names of 2 columns" in get_error_message(content, header=2, id="Q2")


@pytest.mark.parametrize(
    ("header", "names"),
    [
        ("Respondent ID,Pets,\n,Dog,Cat\n", ["Pets | Dog", "Pets | Cat"]),
        ("Respondent ID,First,Second\n,Response,Response\n", ["First | Response", "Second | Response"]),
    ],
)
def test_surveymonkey_has_two_header_rows(read_content, get_error_message, header, names):
    content = header + "101,Dog,\n102,,Cat\n103,Dog,Cat\n104,,\n"
    assert "`header: 2`" in get_error_message(content)
    dataset = read_content(content, header=2)
    assert (dataset.record_count, list(decode_variables(dataset))) == (4, names)


def test_empty_row_is_a_record_if_all_columns_are_checkboxes(read_content, get_error_message):
    content = "a,b\n" + "x,x\n,\nx,\n\n,x\n,\n" * 4
    for options in ({}, {"as_": "presence"}):
        assert [variable.counts.tolist() for variable in read_content(content, **options).variables] == [[12, 8, 0]] * 2
    assert "last 51 rows are empty" in get_error_message(content + ",\n" * 50)


def test_delimiter_detection_ignores_separators_inside_cells(read_content):
    columns = {"snp": ["0|1", "1|1"] * 3, "uses": ["a;b", "a;c"] * 3}
    assert decode_variables(read_content(format_csv(columns))) == columns
    columns = {"dose, mg": ["0,5", "1,5"] * 3, "size, cm": ["2,5", "3,5"] * 3}
    assert decode_variables(read_content(format_csv(columns, ";"))) == columns


def test_repeated_and_empty_names_become_unique(read_content):
    actual = get_column_notes(read_content("a,a,,a (2)\n" + "x,y,z,w\nw,z,y,x\n" * 2))
    assert list(actual) == ["a", "a (3)", "V3", "a (2)"]
    assert "repeated" in actual["a (3)"].treatment and "no name" in actual["V3"].treatment


def test_options_override_detection(read_content):
    assert decode_variables(read_content("x,y,z\np,q,r\n" + CLEAN, skip_rows=2)) == COLUMNS
    assert decode_variables(read_content(CLEAN.replace(",", ":"), delimiter=":")) == COLUMNS
    assert decode_variables(read_content(CLEAN.replace(",", "\t"), delimiter="\\t")) == COLUMNS
    assert decode_variables(read_content(BODY, header=0)) == dict(
        zip(["V1", "V2", "V3"], COLUMNS.values(), strict=True)
    )
    assert list(decode_variables(read_content("Habits,Care,\n" + CLEAN, header=2))) == [
        "Habits | smoker",
        "Care | ward",
        "Care | stay",
    ]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_non_utf8_file_requires_the_encoding_option(read_content, get_error_message, encoding):
    content = CLEAN.replace("ward", "año").encode(encoding)
    assert "`encoding`" in get_error_message(content)
    assert decode_variables(read_content(content, encoding=encoding))["año"] == COLUMNS["ward"]


@pytest.mark.parametrize(
    ("content", "options", "expected_message"),
    [
        (CLEAN + "yes,east,long,extra\n" + ROWS[0], {}, "line 32 has 4"),
        ("Title\n\n" + CLEAN + "\nyes,east\n", {}, "line 35 has 2"),
        (HEADER + "yes,east,long,extra\n" + BODY, {}, "line 2 has 4"),
        ("smoker,ward\n" + BODY, {}, "line 2 has 3"),
        (CLEAN + 'yes,east,"long\n' + BODY, {}, "line 32 has an unclosed quote"),
        (CLEAN + 'yes,east,"long', {}, "line 32 has an unclosed quote"),
        (HEADER + 'yes,"east,long\n' + BODY, {}, "line 2 has an unclosed quote"),
        (CLEAN + 'yes,"east,long\n' + BODY + 'no,"west",long\n', {}, "line 32 has an unclosed quote"),
        ((CLEAN + 'yes,",long\n' + BODY + 'no,",long\n').replace(",", "\t"), {}, "`quotes: false`"),
        ('smoker,"ward,stay\n' + BODY, {}, "line 1 has an unclosed quote"),
        ("Q1,Q2,Q3\n" + CLEAN, {}, "`header: 2`"),
        (BODY, {}, "`header: 0`"),
        ("", {}, "no data"),
        (HEADER, {}, "no rows"),
        (HEADER + ",,\n", {}, "no rows"),
        (CLEAN, {"skip_rows": 99}, "`skip_rows: 99`"),
        (CLEAN, {"encoding": "klingon"}, "'klingon' is unknown"),
        (CLEAN, {"encoding": "hex"}, "'hex' is unknown"),
        (CLEAN, {"sheet": "one"}, "`sheet` does not apply"),
        (bytes(range(128)), {}, "not text"),
    ],
)
def test_malformed_file_error_states_the_cause(get_error_message, content, options, expected_message):
    assert expected_message in get_error_message(content, **options)


def test_quotes_can_be_literal(read_content):
    assert decode_variables(read_content('a\tb\n"\tx\n5"\ty\n"\ty\n', quotes=False))["a"] == ['"', '5"', '"']


def test_gzip_is_read_and_corruption_raises(read_content, get_error_message):
    compressed = gzip.compress(CLEAN.encode())
    assert decode_variables(read_content(compressed, "data.csv.gz")) == COLUMNS
    for corrupt in (compressed[:-20], compressed[:20] + bytes(30) + compressed[50:], CLEAN.encode()):
        assert "gzip" in get_error_message(corrupt, "data.csv.gz")


@pytest.mark.parametrize("name", ["absent.csv", "absent.xlsx", "."])
def test_unreadable_path_raises(tmp_path, name):
    with pytest.raises(PairbayesError, match="Check the path"):
        read_path(tmp_path / name)


def test_text_over_a_limit_raises(get_error_message, monkeypatch):
    monkeypatch.setattr(delimited, "_SIZE_ESTIMATE_THRESHOLD", 1000)
    monkeypatch.setattr(limits, "MAX_DECOMPRESSED_BYTES", 10_000)
    assert "over the limit" in get_error_message(gzip.compress((HEADER + BODY * 100).encode()), "data.csv.gz")
    monkeypatch.setattr(limits, "MAX_COLUMNS", 2)
    assert "limit of 2 columns" in get_error_message(CLEAN)
    monkeypatch.setattr(limits, "MAX_LINE_CHARACTERS", 100)
    assert "longer than the limit" in get_error_message("x" * 1000)


@pytest.mark.parametrize("seed", range(6))
def test_chunk_boundaries_do_not_change_the_result(read_content, get_error_message, monkeypatch, seed):
    monkeypatch.setattr(delimited, "CHUNK_SIZE_RANGE", (97, 97))
    rng = random.Random(seed)
    pools = [["0", "1"], ["1", "2", None], ["a,b", 'say "hi"', "two\nlines", "x\n\ny, z", "é"], range(1000, 1400)]
    columns = {f"v{index}": [rng.choice(pool) for _ in range(900)] for index, pool in enumerate(rng.sample(pools, 4))}
    columns = {name: [cell and str(cell) for cell in column] for name, column in columns.items()}
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([list(columns), *zip(*columns.values(), strict=True)])
    assert decode_variables(read_content(text.getvalue(), threads=1 + seed % 3, as_="category")) == columns
    line = text.getvalue().count("\n") + 1
    assert f"line {line} " in get_error_message(text.getvalue() + "1,2\n", threads=2)
