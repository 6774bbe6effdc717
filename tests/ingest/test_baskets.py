import openpyxl
import pandas as pd
import pytest
from ingest.helpers import decode_variables, make_config, read_path

from pairbayes.ingest import encode_frame

BASKETS = [["tea"], ["bread", "milk", "jam"], ["milk", "tea"], ["bread"]]
EXPECTED = {"bread": list("0101"), "jam": list("0100"), "milk": list("0110"), "tea": list("1010")}


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ("tea\nbread,milk,jam\nmilk,tea,milk\nbread\n", {}),
        ("tea\r\nbread; milk; jam\r\nmilk; tea\r\nbread", {}),
        ("tea\nbread milk jam\nmilk tea\nbread\n", {"delimiter": "space"}),
        ("Item 1,Item 2,Item 3\ntea,,\nbread,milk,jam\nmilk,tea,\nbread,,\n", {}),
        ("first,second,third\ntea\nbread,milk,jam\nmilk,tea\nbread\n", {"header": 1}),
        ("1,tea\n2,bread,milk,jam\n3,milk,tea\n4,bread\n", {"id": "V1"}),
        ("who,what\n1,tea\n2,bread,milk,jam\n3,milk,tea\n4,bread\n", {"id": "who"}),
        ('id,items\n1,tea\n2,"bread, milk, jam"\n3,"milk,tea"\n4,bread\n', {}),
        ("who,what\n1,tea\n2,bread;milk;jam\n3,milk;tea\n4,bread\n", {"id": "who", "item": "what"}),
        ("items\ntea\nbread+milk+jam\nmilk+tea\nbread\n", {"variables": {"items": {"split": "+"}}}),
    ],
)
def test_basket_forms(read_content, content, options):
    dataset = read_content(content, layout="baskets", **options)
    assert decode_variables(dataset) == EXPECTED
    assert dataset.get_numeric_values("item_count").tolist() == [1, 3, 2, 1]


def test_columns_beside_the_item_column_are_variables(read_content):
    content = "store,cart\nN,tea\nS,bread|milk|jam\nX,oil\nN,milk|tea\nS,bread\n"
    dataset = read_content(content, layout="baskets", item="cart", filter={"store": ["N", "S"]})
    assert decode_variables(dataset) == {"store": list("NSNS"), **EXPECTED}


@pytest.mark.parametrize("data", [BASKETS, {"cart": BASKETS}])
def test_baskets_from_a_data_frame(data):
    assert decode_variables(encode_frame(pd.DataFrame(data), make_config("frame", layout="baskets"), 1)) == EXPECTED


def test_baskets_from_a_workbook(tmp_path):
    workbook = openpyxl.Workbook()
    for basket in BASKETS:
        workbook.active.append(basket)
    workbook.save(tmp_path / "data.xlsx")
    assert decode_variables(read_path(tmp_path / "data.xlsx", layout="baskets")) == EXPECTED


def test_baskets_with_no_item_raise(get_error_message):
    assert "no item" in get_error_message("id,items\n1,\n2,\n", layout="baskets", item="items")


def test_an_item_named_like_a_header_stays_an_item(read_content):
    assert decode_variables(read_content("basket,tea\ntea\njam,basket\n", layout="baskets"))["basket"] == list("101")
