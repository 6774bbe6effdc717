import gzip

import numpy as np
import pytest
from ingest.helpers import decode_variables, get_column_notes

LONG = {"layout": "long", "id": "s", "item": "g"}
VISITS = "s,g,sex,role,w\n" + "".join(
    f"s{index},{gene},{'FM'[index % 2]},{role},{index + 1}\n"
    for index, pairs in enumerate(["Ax By", "Ay Cy", "Bx Cx", "Ax Cy"])
    for gene, role in pairs.split()
)
MAF = (
    "Hugo_Symbol\tCenter\tVariant_Classification\tVariant_Type\tTumor_Sample_Barcode\n"
    "TP53\tbroad\tMissense_Mutation\tSNP\tP1\n"
    "KRAS\tbroad\tSilent\tSNP\tP1\n"
    "KRAS\tbroad\tFrame_Shift_Del\tDEL\tP2\n"
    "Unknown\tbroad\tMissense_Mutation\tDEL\tP2\n"
    "TTN\tbroad\tSilent\tSNP\tP3\n"
)


def join_labels(dataset):
    return {name: "".join(label or "?" for label in labels) for name, labels in decode_variables(dataset).items()}


@pytest.mark.parametrize("options", [{}, {"layout": "long"}])
def test_maf_drops_silent_variants_and_keeps_their_samples(read_content, options):
    dataset = read_content(gzip.compress(MAF.encode()), "data.maf.gz", **options)
    assert join_labels(dataset) == {"KRAS": "010", "TP53": "100"}
    assert any("2 silent" in note and "`filter: {}`" in note for note in dataset.notes)


def test_maf_defaults_can_be_overridden(read_content):
    assert join_labels(read_content(MAF, filter={})) == {"KRAS": "110", "TP53": "100", "TTN": "001"}
    dataset = read_content(MAF, filter={"Variant_Type": "DEL"})
    assert join_labels(dataset) == {"KRAS": "010"}
    assert read_content(MAF, layout="records").record_count == 5


def test_maf_with_unknown_classes_raises(get_error_message):
    content = MAF.replace("Missense_Mutation", "missense").replace("Frame_Shift_Del", "frameshift")
    assert "`filter: {}`" in get_error_message(content)


def test_sequenced_samples_line_adds_samples(read_content, get_error_message):
    dataset = read_content("#version 2.4\n#sequenced_samples: P0 P1 P2 P3 P4\n" + MAF, "data.maf")
    assert join_labels(dataset)["TP53"] == "01000"
    assert "#sequenced_samples" in get_error_message("#sequenced_samples: Q1 Q2\n" + MAF)


def test_filter_applies_to_other_layouts(read_content, get_error_message):
    content = "a,b,wave\nx,p,1\ny,q,1\nx,q,2\nz,p,3\n"
    assert join_labels(read_content(content, filter={"wave": [1, 3]}))["a"] == "xyz"
    assert "'4'" in get_error_message(content, filter={"wave": [1, 4]})
    assert "0 of 4" in get_error_message(content, filter={"wave": [3], "a": ["x"]})
    genes = "gene,kind,s1,s2\nf,amr,0,1\ng,other,1,0\n"
    assert join_labels(read_content(genes, layout="transposed", exclude="kind", filter={"kind": "amr"})) == {"f": "01"}


def test_only_a_filter_on_a_sample_column_drops_samples(read_content):
    assert join_labels(read_content(VISITS, filter={"role": "x"}, exclude="w", **LONG)) == {
        "sex": "FMFM",
        "A": "1001",
        "B": "0010",
        "C": "0010",
    }
    assert read_content(VISITS, filter={"sex": "M"}, **LONG).record_ids == ["s1", "s3"]


def test_sample_columns_use_the_default_missing_tokens(read_content, write_file):
    samples_path = write_file("s0\ns1\ns2\ns3\ns4\n", "ids.txt")
    dataset = read_content(VISITS.replace(",M,", ",NA,"), samples=samples_path, **LONG)
    assert join_labels(dataset)["sex"] == "F?F??"
    assert "differs" in get_column_notes(dataset)["role"].reason


def test_sample_column_serves_as_weight(read_content, get_error_message):
    assert read_content(VISITS, weight="w", **LONG).design.weights.tolist() == [1, 2, 3, 4]
    assert "'s0'" in get_error_message(VISITS.replace("y,1", "y,9"), weight="w", **LONG)


def test_inconsistent_column_is_skipped_until_configured(read_content):
    rows = [f"s{index:02},{gene},{'FM'[index % 2]}\n" for index in range(40) for gene in "AB"]
    content = "s,g,sex\n" + "".join(rows) + "s00,C,M\n"
    assert "1 sample" in get_column_notes(read_content(content, **LONG))["sex"].reason
    dataset = read_content(content, variables={"sex": {"as": "category"}}, **LONG)
    assert join_labels(dataset)["sex"] == "?M" + "FM" * 19


def test_column_constant_by_chance_is_skipped(read_content):
    content = "s,g,kind\n" + "".join(f"s{index},{'AB'[index % 2]},{'xy'[index % 2]}\n" for index in range(30))
    assert list(decode_variables(read_content(content + "s0,C,x\n", **LONG))) == ["A", "B", "C"]


def test_several_item_columns(read_content):
    dataset = read_content("s,drug,event\n1,a,rash\n1,b,rash\n2,a,\n3,b,a\n", **LONG | {"item": ["drug", "event"]})
    assert join_labels(dataset) == {"drug: a": "110", "drug: b": "101", "event: a": "001", "event: rash": "100"}
    assert dataset.get_numeric_values("item_count").tolist() == [3, 1, 2]


def test_absent_resolves_pairs_with_no_row(read_content, get_error_message):
    content, options = "s,g,v\n1,A,x\n2,A,y\n2,B,x\n3,B,x\n4,B,\n", LONG | {"value": "v"}
    assert "`absent: none`" in get_error_message(content, **options)
    assert join_labels(read_content(content, absent="-", **options)) == {"A": "xy--", "B": "-xx?"}
    assert join_labels(read_content(content, absent="NA", **options)) == {"A": "xy??", "B": "?xx?"}
    assert read_content("s,g,v\n1,A,x\n2,B,x\n", **options).variables[0].counts.tolist() == [1, 1, 0]


def test_a_few_pairs_with_no_row_are_missing(read_content):
    dataset = read_content("s,g,v\n1,A,x\n2,A,y\n3,A,y\n2,B,x\n3,B,x\n", value="v", **LONG)
    assert join_labels(dataset) == {"A": "xyy", "B": "?xx"}
    assert any("absent" in note for note in dataset.notes)


def test_gene_symbols_keep_their_case(read_content):
    dataset = read_content("s,gene\n1,dl\n2,Dl\n3,nan\n3,dl\n", **LONG | {"item": "gene"})
    assert join_labels(dataset) == {"Dl": "010", "dl": "101", "nan": "001"}


@pytest.mark.parametrize("seed", range(3))
def test_row_order_changes_nothing(read_content, seed):
    rng = np.random.default_rng(seed)
    rows = [f"s{sample},g{rng.integers(9)},{sample % 3},{rng.integers(2)}\n" for sample in rng.integers(30, size=150)]
    first, second = (
        read_content("s,g,site,flag\n" + "".join(rng.permutation(rows)), filter={"flag": 1}, **LONG) for _ in range(2)
    )
    assert list(decode_variables(first).items()) == list(decode_variables(second).items())
    assert (first.columns, first.notes, first.record_ids) == (second.columns, second.notes, second.record_ids)
