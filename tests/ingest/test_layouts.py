from collections import Counter

import pytest
from ingest.helpers import decode_variables, format_csv, get_column_notes, make_config

from pairbayes.core.errors import PairbayesError
from pairbayes.ingest import read_dataset

TABLE = {("x", "p"): 5, ("x", "q"): 3_000_000_000, ("y", "p"): 2, ("z", "q"): 1}
FREQUENCIES = "a,b,n\nx,p,5\nx,q,3e+09\ny,p,2.0\ny,q,0\nz,q,1\nnever,p,0\n"
CROSSTAB = "a \\ b,p,q\nx,5,3000000000\ny,2,\nz,0,1\n"
LONG = {"layout": "long", "id": "s", "item": "g"}


def count_combinations(dataset):
    table = Counter()
    for *labels, weight in zip(*decode_variables(dataset).values(), dataset.weights.tolist(), strict=True):
        table[tuple(labels)] += weight
    return table


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (FREQUENCIES, {"count": "n"}),
        (FREQUENCIES.replace("3e+09", '"3,000,000,000"'), {"count": "n"}),
        (FREQUENCIES + "Total,,3000000008\n", {"count": "n"}),
        (FREQUENCIES + "Sum,p,7\nSum,q,3000000001\nSum,Sum,3000000008\n", {"count": "n"}),
        (FREQUENCIES, {}),
        (FREQUENCIES + "All,p,7\nAll,q,3000000001\n", {"count": "n"}),
        ("a,b,COUNT,PERCENT\nx,p,5,0\nx,q,3e9,100\ny,p,2,0\nz,q,1,0\n", {}),
        ("a,b,n\nx,p,5\n,q,3e9\nx Total,,3000000005\ny,p,2\n,q,0\ny Total,,2\nz,q,1\nz Total,,1\n", {"count": "n"}),
        (
            "a / b,Total,p,q\nTotal,3000000008,7,3000000001\nx,3000000005,5,3e9\ny,2,2,0\nz,1,0,1\n",
            {"layout": "crosstab"},
        ),
        (CROSSTAB, {"layout": "crosstab"}),
        (CROSSTAB.replace("a \\ b,", ""), {"layout": "crosstab", "names": ["a", "b"]}),
        (
            "a / b,p,q,Total\nx,5,3e9,3000000005\ny,2,0,2\nz,0,1,1\nTotal,7,3000000001,3000000008\n",
            {"layout": "crosstab"},
        ),
    ],
)
def test_counts_become_row_weights(read_content, content, options):
    dataset = read_content(content, **options)
    assert count_combinations(dataset) == TABLE
    assert {variable.name: variable.levels for variable in dataset.variables} == {"a": tuple("xyz"), "b": tuple("pq")}


def test_headerless_count_matrix(read_content, get_error_message):
    assert "`header: 0`" in get_error_message("12,5\n4,9\n", layout="crosstab")
    assert read_content("12,5\n4,9\n", layout="crosstab", header=0).weights.tolist() == [12, 5, 4, 9]


def test_frequency_table_is_distinguished_from_records(read_content, get_error_message):
    table = '"","a","b","Freq"\n"1","x","p",7\n"2","y","p",2\n"3","x","q",1\n"4","y","q",9\n'
    assert read_content(table).record_count == 19
    assert read_content(table, variables={"Freq": {"as": "number"}}).record_count == 4
    assert read_content(table + '"5","y","q",3\n').record_count == 5
    assert read_content("who,b,n\nr,p,7\ns,p,2\nt,q,1\nu,q,9\n").record_count == 4
    assert read_content("a,b,frequency\nx,p,daily\ny,p,never\nx,q,daily\ny,q,daily\n").record_count == 4
    assert read_content(table.replace("\n", ",checked\n")).record_count == 19
    for count in ("0.7", "NA"):
        assert "`as: number`" in get_error_message(table.replace("7", count))


def test_plink_has_its_own_missing_codes(read_content):
    actual = decode_variables(
        read_content("FID IID PAT MAT SEX PHENOTYPE rs1_A\nf a 0 0 1 -9 0\nf b 0 0 0 1 NA\nf c 0 0 2 2 2\n")
    )
    assert [actual[name] for name in ("SEX", "PHENOTYPE")] == [["1", None, "2"], [None, "1", "2"]]
    assert actual["rs1_A"] == ["0", None, "2"]


@pytest.mark.parametrize(
    "annotations",
    [
        {"Hugo_Symbol": "fgh", "Entrez_Gene_Id": [1, 2, 0]},
        {"CHR": "111", "SNP": "fgh", "(C)M": "000", "POS": "789", "COUNTED": "ACG", "ALT": "GTA"},
        {"gene": "fgh", "product": ["pump", "porin", "pump"], "start": [10, 450, 900]},
    ],
)
def test_transposed_annotation_columns_are_skipped(read_content, annotations):
    calls = {"f": "012" * 4, "g": "01" * 6, "h": "2210" * 3}
    samples = {f"s{index}": [row[index] for row in calls.values()] for index in range(12)}
    dataset = read_content(format_csv(annotations | samples, "\t"), layout="transposed")
    assert decode_variables(dataset) == {name: list(row) for name, row in calls.items()}


def test_total_can_be_a_level(read_content):
    assert read_content("hip,b,n\nTotal,p,5\nPartial,q,5\n", count="n").record_count == 10
    assert (
        read_content("a,b,n\nAll,p,4\nSome,p,1\nNone,p,2\nAll,q,2\nSome,q,2\nNone,q,1\n", count="n").record_count == 12
    )


def test_a_blank_group_of_a_frequency_table_is_missing(read_content):
    assert decode_variables(read_content("a,b,n\nx,p,1\n,p,2\ny,q,3\n,q,4\nx,q,5\n", count="n"))["a"] == [
        "x",
        None,
        "y",
        None,
        "x",
    ]


def test_screening_and_binning_use_weights(read_content):
    towns = [f"town {index}" for index in range(40)]
    dataset = read_content(format_csv({"town": towns, "age": range(40), "n": [100] * 10 + [10] * 30}), count="n")
    assert decode_variables(dataset)["town"] == towns
    assert dataset.variables[1].counts.tolist() == [300, 300, 200, 240, 260, 0]


@pytest.mark.parametrize("count", ["2.6", "-1", "", "NA", "many", "inf", "1.250"])
def test_invalid_count_raises(get_error_message, count):
    assert f"row 2: {count!r} is not a count" in get_error_message(f"a,b,n\nx,p,1\ny,q,{count}\n", count="n")


@pytest.mark.parametrize(
    ("content", "options", "expected_message"),
    [
        ("a,b,n\nx,p,0\n", {"count": "n"}, "every count is 0"),
        ("a,b,n\nx,p,1e400\n", {"count": "n"}, "limit"),
        ("a,p,q\nx,1,2\ny,3,4\nTotal,4,7\n", {"layout": "crosstab"}, "not the sum"),
        ("a,p,q\nx,10%,2\n", {"layout": "crosstab"}, "'10%'"),
        ("s,g\n1,A\n,B\n", LONG, "row 2: the id is blank"),
        ("s,g,v\n1,A,x\n1,A,y\n", LONG | {"value": "v"}, "two values"),
        ("gene,a\nx,1\n", {"layout": "transposed", "exclude": "a"}, "no column is left"),
    ],
)
def test_table_invalid_for_its_layout_raises(get_error_message, content, options, expected_message):
    assert expected_message in get_error_message(content, **options)


def test_roary_is_read_as_presence_without_its_annotations(read_content):
    content = "Gene,Non-unique Gene name,Annotation,i1,i2,i3\ntetA,,pump,t_1,,t_9\nblaZ,bla,,,b_2;b_3,\n"
    assert decode_variables(read_content(content, layout="transposed")) == {"tetA": list("101"), "blaZ": list("010")}


def test_long_data_counts_repeats_once_and_keeps_samples_with_no_row(read_content, write_file):
    content = "s,g,note\ns2,TP53,a\ns1,KRAS,b\ns2,TP53,c\ns2,KRAS,d\ns3,,e\n"
    assert decode_variables(read_content(content, **LONG)) == {"TP53": list("010"), "KRAS": list("110")}
    samples_path = write_file('\ufeffsample\r\ns1\r\n"s2"\r\ns3 \r\ns4\r\n\r\n', "ids.txt")
    dataset = read_content(content, samples=samples_path, **LONG)
    assert decode_variables(dataset) == {"TP53": list("0100"), "KRAS": list("1100")}
    assert [len(variable.codes) for variable in dataset.variables] == [2, 1]


def test_unlisted_sample_raises(get_error_message, write_file):
    assert "'s2'" in get_error_message("s,g\ns1,A\ns2,B\n", samples=write_file("s1\n", "ids.txt"), **LONG)


def test_value_column_settings_apply_to_every_item(read_content):
    settings = {"v": {"recode": {"": "wild"}}}
    dataset = read_content("s,g,v\n1,A,del\n2,B,ins\n", value="v", variables=settings, **LONG)
    assert decode_variables(dataset) == {"A": ["del", "wild"], "B": ["wild", "ins"]}


@pytest.fixture
def read_joined(write_file):
    def read_joined(main, other, **options):
        main_config = make_config(write_file(main), id="k", join="traits")
        return read_dataset({"main": main_config, "traits": make_config(write_file(other, "traits.csv"), **options)}, 1)

    return read_joined


def test_join_matches_by_id_and_reports_the_rest(read_joined):
    dataset = read_joined("k,a\n1,x\n2,y\n3,x\n", "k,a,tick\n3,p,on\n9,r,on\n8,r,\n 1,q,\n", id="k")
    assert decode_variables(dataset) == {
        "a": list("xyx"),
        "a (traits)": ["q", None, "p"],
        "tick": ["(blank)", None, "on"],
    }
    assert "2 ids matched; 1 unmatched in main" in dataset.notes[-1] and "2 unmatched in traits" in dataset.notes[-1]
    assert get_column_notes(dataset)["tick"].n_missing == 1


def test_join_takes_row_names_and_long_data(read_joined):
    assert decode_variables(read_joined("k,a\n1,x\n2,y\n", ",b\n2,p\n1,q\n"))["b"] == ["q", "p"]
    actual = decode_variables(read_joined("k,a\n1,x\n2,y\n3,x\n", "s,g\n3,A\n1,B\n9,A\n1,C\n3,C\n", **LONG))
    assert [actual[item] for item in "ABC"] == [["0", None, "1"], ["1", None, "0"], ["1", None, "1"]]


@pytest.mark.parametrize(
    ("other", "options", "expected_message"),
    [
        ("k,b\n1,p\n1,q\n", {"id": "k"}, "'1' is repeated"),
        ("k,b\n01,p\n02,q\n", {"id": "k"}, "share no id"),
        ("k,b\n1,p\n2,q\n", {}, "Set `id` in datasets.traits"),
        ("k,b,n\n1,p,3\n2,q,4\n", {"id": "k", "count": "n"}, "cannot be joined"),
    ],
)
def test_invalid_join_raises(read_joined, other, options, expected_message):
    with pytest.raises(PairbayesError, match=expected_message):
        read_joined("k,a\n1,x\n2,y\n", other, **options)
