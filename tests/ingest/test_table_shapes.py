"""Frequency tables, their totals, and the hints for files of another shape."""

import itertools
import random
import re

import pandas as pd
import pytest
import yaml
from ingest.helpers import get_column_notes, make_config

from pairbayes.ingest.layouts.records import convert_records
from pairbayes.ingest.table import Table, make_column

NOISE = "sex,smokes,n\nF,no,250\nF,yes,250\nM,no,250\nM,yes,250\n"
BASKETS = "bread,milk,eggs\ntea\nmilk,whole cereal\nbread,butter,jam,milk\ntea,milk\n"


def parse_advice(message):
    return yaml.safe_load(re.findall(r"`(\w+: [^`]+)`", message)[-1])


@pytest.mark.parametrize("options", [{}, {"count": "n"}])
@pytest.mark.parametrize(
    "totals",
    [
        "Total,Total,1005",
        "Grand Total,,1010",
        "Total,,2000",
        "Total,no,500\nTotal,yes,510",
        "F Total,,500\nM Total,,49",
    ],
)
def test_incorrect_total_raises(get_error_message, read_content, totals, options):
    message = get_error_message(NOISE + totals, **options)
    assert "Total" in message and "not the sum" in message
    assert read_content(NOISE + totals, count="n", exact=True).row_count == 5 + totals.count("\n")


@pytest.mark.parametrize("seed", range(4))
def test_margins_from_pandas_are_dropped(read_content, seed):
    rng = random.Random(seed)
    frame = pd.DataFrame({name: rng.choices("xyz"[: rng.randint(2, 3)], k=200) for name in "abc"})
    crosstab = pd.crosstab(frame.a, frame.b, margins=True, margins_name=["Total", "All"][seed % 2])
    assert read_content(crosstab.to_csv(), layout="crosstab").record_count == 200
    groupings = [keys for size in (3, 2, 1) for keys in itertools.combinations("abc", size)]
    cube = pd.concat([frame.value_counts(list(keys)).reset_index() for keys in groupings]).fillna("Total")
    dataset = read_content(cube.sample(frac=1, random_state=seed).to_csv(index=False))
    assert dataset.record_count == 200 and "`exact: true`" in dataset.notes[0]


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ("a,b,n\nx,p,1\nx,q,2\nSubtotal,,3\ny,p,3\ny,q,4\nSubtotal,,7\nTotal,,10\n", {}),
        ("a,b,n,share\nx,p,1,.1\nx,q,2,.2\ny,p,3,.3\ny,q,4,.4\nTotal,,10,1\n", {"count": "n"}),
        ("Notes,a,b,Count\n,x,p,1\n,x,q,2\nTotal,x,,3\n,y,p,3\n,y,q,4\nTotal,y,,7\nTotal,,,10\n", {}),
        ("a,p,q\nx,1,1\ny,1,1\nSubtotal,2,2\nz,1,2\nw,2,1\nSubtotal,3,3\nTotal,5,5\n", {"layout": "crosstab"}),
    ],
)
def test_subtotals_are_dropped(read_content, content, options):
    assert read_content(content, **options).record_count == 10


@pytest.mark.parametrize("counts", [[50] * 6, [10, 20, 20, 40, 35, 70], [40, 31, 22, 9, 80, 75]])
@pytest.mark.parametrize("margin", [False, True])
def test_levels_named_subtotal_and_total_are_kept(read_content, counts, margin):
    pairs = zip(["Partial", "Subtotal", "Total"], itertools.batched(counts, 2, strict=True), strict=True)
    rows = [f"{level},{left},{right}{f',{left + right}' * margin}\n" for level, (left, right) in pairs]
    dataset = read_content(f"resection,alive,dead{',Total' * margin}\n{''.join(rows)}", layout="crosstab")
    assert dataset.record_count == sum(counts)


def test_outcome_named_count_is_a_variable(read_content):
    content = "spray,{},count\n" + "".join(f"{a},{b},{ord(a) * b % 7}\n" for a in "ABC" for b in (1, 2, 3, 4))
    for dataset in (read_content(content.format("block")), read_content(content.format("dose"), exact=True)):
        assert dataset.record_count == 12 and "`count: count`" in dataset.notes[0]


@pytest.mark.parametrize(
    ("content", "record_count"),
    [
        (NOISE.replace(",n\n", ",Cases\n", 1), 1000),
        (NOISE.replace(",n\n", ",# of cases: all\n", 1), 1000),
        ("Anzahl,a,b\n12,x,p\n3,x,q\n4,y,p\n9,y,q\n", 28),
        ("diet,high,low\nmeat,20,5\nfish,9,8\n", 42),
        (",high,low\nmeat,20,5\nfish,9,8\nplant,,3\n", 45),
        ("bread,milk,eggs,\ntea,,,\nmilk,cereal,,\nbread,butter,jam,milk\ntea,milk,,\n", 5),
    ],
)
def test_shape_advice_works(read_content, content, record_count):
    (note,) = (note for note in read_content(content).notes if "read as one record" in note or "baskets" in note)
    assert read_content(content, **parse_advice(note)).record_count == record_count


def test_short_table_with_two_header_rows_raises(get_error_message, read_content):
    assert "`header: 2`" in get_error_message("Details,,Values\n" + NOISE)
    assert read_content("Details,,Values\n" + NOISE, header=2, count="Values").record_count == 1000


def test_crosstab_row_labels_may_be_last_or_absent(read_content):
    assert read_content("p,q,diet\n20,5,meat\n9,8,fish\n", layout="crosstab").record_count == 42
    assert "'p' as the row labels" in read_content("p,q,r\n20,5,1\n9,8,2\n", layout="crosstab").notes[0]


def test_ragged_rows_suggest_baskets(read_content, get_error_message):
    assert read_content(BASKETS, **parse_advice(get_error_message(BASKETS))).record_count == 5
    assert "baskets" not in get_error_message("a,b,c\n" + "x,y,z\n" * 9 + "x,y\n" + "x,y,z\n")


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ("a,b\nc\nb,c,a\n", {}),
        ("a b \nc\nb  c a\n\n", {}),
        ("x\tx\r\na;b\r\nc\r\nb;c;a\r\nend\r\n", {"skip_rows": 1, "skip_footer": 1}),
        ("first\na,b\nc\nb,c,a\n", {"header": 1}),
    ],
)
def test_ragged_text(read_content, content, options):
    dataset = read_content(content, layout="baskets", **options)
    assert {variable.name: variable.counts[1] for variable in dataset.variables} == dict.fromkeys("abc", 2)
    assert dataset.record_count == 3


@pytest.mark.parametrize(
    ("columns", "options", "is_count"),
    [
        ({"a": "xxyy", "b": "pqpq", "w": "5273"}, {}, True),
        ({"a": "xxyy", "b": "pqpq", "w": "5273"}, {"exact": True}, True),
        ({"a": "xxyy", "b": "pqpq", "w": ["1.5", "2", "7", "3"]}, {}, False),
        ({"a": "xxyyy", "b": "pqpqq", "w": "52733"}, {}, False),
        ({"a": "xxyy", "b": "pqpq", "c": "rstu", "w": "5273"}, {}, False),
        ({"a": "xxyy", "b": "pqpq", "w": "5273"}, {"cluster": "a"}, False),
    ],
)
def test_declared_weight_is_a_count_only_in_a_frequency_table(columns, options, is_count):
    table = Table(len(columns["a"]), list(itertools.starmap(make_column, columns.items())), weight_name="w")
    records = convert_records(table, make_config("data.sav", **options))
    assert (records.weights is not None, records.weight_name) == ((True, None) if is_count else (False, "w"))


def test_plink_ids_are_not_variables(read_content):
    rows = "".join(f"f{index // 3} i{index} p{index // 3} m{index // 3} 1 {index % 2 + 1} 0\n" for index in range(12))
    dataset = read_content("FID IID PAT MAT SEX PHENOTYPE rs1_A\n" + rows, "data.raw")
    assert all("id" in get_column_notes(dataset)[name].reason for name in ("FID", "IID", "PAT", "MAT"))
    assert dataset.record_ids == [f"i{index}" for index in range(12)]
