import gzip

import numpy as np
import pytest
from ingest.helpers import decode_variables, get_column_notes

PRESENCE = np.vstack(
    [np.random.default_rng(0).integers(2, size=(30, 12)), np.zeros((1, 12), int), np.ones((1, 12), int)]
)
EXPECTED = {f"g{gene}": [*map(str, row)] for gene, row in enumerate(PRESENCE)}
ISOLATES = [f"i{index}" for index in range(12)]
RTAB = "".join("\t".join([name, *cells]) + "\n" for name, cells in {"Gene": ISOLATES, **EXPECTED}.items())


def format_roary():
    rows = [["Gene", "Non-unique Gene name", "Annotation", *ISOLATES, "Inference"]]
    for gene, row in enumerate(PRESENCE):
        tags = [f"I{index}_{gene}{'_pseudo' * (gene == 3)}" if cell else "" for index, cell in enumerate(row)]
        rows.append([f"g{gene}", "", f"pump, type {gene}", *tags, "ab initio"])
    return "".join(",".join(f'"{cell}"' for cell in row) + "\n" for row in rows)


def test_roary_needs_no_config(read_content):
    dataset = read_content(format_roary())
    assert decode_variables(dataset) == EXPECTED
    assert get_column_notes(dataset)["g7"].label == "pump, type 7"
    assert dataset.record_ids == ISOLATES


@pytest.mark.parametrize(("content", "name"), [(format_roary(), "data.csv"), (RTAB, "data.Rtab")])
def test_bulk_encoding_equals_encoding_by_column(read_content, content, name):
    bulk, by_column = read_content(content, name), read_content(content, name, variables={"g*": {"exact": False}})
    assert bulk.columns == by_column.columns
    assert decode_variables(bulk) == decode_variables(by_column) == EXPECTED


def test_words_for_absence_are_not_locus_tags(read_content):
    content = "Gene,Non-unique Gene name,Annotation,a,b,c,d,e\ntetA,,pump,0.0,NA,t_1,no,\n"
    assert decode_variables(read_content(content)) == {"tetA": ["0", None, "1", "0", "0"]}


def test_rtab_and_traw_need_no_config(read_content):
    assert decode_variables(read_content(gzip.compress(RTAB.encode()), "data.Rtab.gz")) == EXPECTED
    assert decode_variables(read_content("Gene\ta\tb\tc\nf\t0\t1\t.\ng\t10\t0\t1\n", "data.Rtab")) == {
        "f": ["0", "1", None],
        "g": ["10", "0", "1"],
    }
    traw = "CHR\tSNP\t(C)M\tPOS\tCOUNTED\tALT\tf_a\tf_b\tf_c\n1\trs1\t0\t9\tA\tG\t0\t2\tNA\n"
    assert decode_variables(read_content(traw, "data.traw")) == {"rs1": ["0", "2", None]}


def test_rtab_row_with_an_extra_cell_raises(get_error_message):
    assert "line 34" in get_error_message(RTAB + "extra" + "\t1" * 13 + "\n" + RTAB.partition("\n")[2], "data.Rtab")
