import pytest
from support.stages import load_config

from pairbayes import PairbayesError
from pairbayes.config.loading import parse_config

DATASET = "datasets:\n  d:\n    path: d.csv\n"


@pytest.fixture
def load_text(tmp_path):
    def load_text(text, encoding="utf-8"):
        (tmp_path / "my.yaml").write_bytes(text.encode(encoding))
        return load_config(tmp_path / "my.yaml")

    return load_text


def test_labels_are_not_implicitly_typed(load_text):
    config = load_text(DATASET + "    variables:\n      on: {levels: [yes, NO, 010, 12:30, 1.50, null, 2027-01-04]}\n")
    assert config.datasets["d"].variables["on"].levels == ["yes", "NO", "010", "12:30", "1.50", "null", "2027-01-04"]


def test_numbers_accept_exponents_and_separators(load_text):
    analysis = load_text(DATASET + "analyses:\n  m: {prior_probability: 1e-3, top: 1_000}").analyses["m"]
    assert (analysis.prior_probability, analysis.top) == (0.001, 1000)
    assert load_text(DATASET + "analyses:\n  m: {top: 1e6}").analyses["m"].top == 10**6
    for text in ("10,000", "10.000"):
        assert load_text(DATASET + f"analyses:\n  m:\n    top: {text}").analyses["m"].top == 10_000


def test_r_and_pandas_conventions_are_accepted(load_text):
    dataset = load_text(DATASET + "    header: FALSE\n    variables: {age: {bins: [-Inf, 18, 65, .inf]}}").datasets["d"]
    assert (dataset.header, dataset.variables["age"].bins) == (0, [18, 65])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_byte_order_marks_and_crlf_are_accepted(load_text, encoding):
    config = load_text((DATASET + "    exclude: año\n").replace("\n", "\r\n"), encoding)
    assert config.datasets["d"].exclude == ["año"]


def test_defaults_and_yaml_anchors_apply(load_text):
    assert load_text(DATASET).resolve_analyses()["d"].dataset == "d"
    config = load_text(DATASET + "analyses:\n  a: &base {top: 5, min_count: 2}\n  b: {<<: *base, top: 7}\n  c:\n")
    assert [(analysis.top, analysis.min_count) for analysis in config.analyses.values()] == [
        (5, 2),
        (7, 2),
        (1_000_000, 1),
    ]


def test_config_round_trips_through_to_dict(load_text):
    config = load_text(DATASET + "    as: presence\nanalyses:\n  m: {prior: uniform, compare: {}, where: {x: 010}}")
    assert parse_config(config.to_dict()) == config


@pytest.mark.parametrize(
    ("analysis", "message"),
    [
        ("{priorr: uniform}", "analyses.m: unknown key 'priorr'. Did you mean 'prior'?"),
        ("{prior: centered}", "Did you mean 'centred'?"),
        ("{prior: {type: uniform, concentration: -1}}", "analyses.m.prior.concentration: must be a positive number"),
        ("{prior: {type: uniform, concentration: 0.4}}", "must be above 0.5"),
        ("{prior: {concentration: .inf}}", "analyses.m.prior.concentration"),
        ("{prior: {sampling: rows}}", "unknown key 'sampling'"),
        ("{prior: explicit}", "analyses.m.prior.alpha: is required"),
        ("{prior: {type: explicit, alpha: }}", "analyses.m.prior.alpha: is required"),
        ("{prior: {type: explicit, alpha: [1, 1, 1], beta: 1, gamma: [[1, 1], [1, 1]]}}", "`alpha` needs 2 values"),
        ("{prior: {type: uniform, sampling: hypergeometric}, alternative: positive}", "no one-sided test"),
        ("{prior_probability: 1}", "analyses.m.prior_probability: expected less than 1 or 'estimate'"),
        ("{top: some}", "analyses.m.top: expected an integer or 'all'; got 'some'"),
        ("{top: 0}", "analyses.m.top: expected at least 1 or 'all'; got '0'"),
        ("{targets: []}", "analyses.m.targets: expected a length of at least 1; got []"),
        ("{prior: {trend: maybe}}", "analyses.m.prior.trend: expected true or false; got 'maybe'"),
        ("{prior: {type: explicit, alpha: 1, beta: [1, 1, 1], gamma: 1}, alternative: positive}", "`beta` has 3"),
        ("{prior: {type: explicit, alpha: 1, beta: 1, gamma: [[1, 1], [1, 1, 1]]}}", "equal lengths; got [2, 3]"),
        ("{compare: {c: {concentration: [1, 1e7]}}, alternative: negative}", "`concentration` must be at most"),
        ("{against: [a]}", "`against` requires `targets`"),
        ("{pairs: [a, b]}", "[[a, b]]"),
        ("{pairs: [[a, a]]}", "with itself"),
        ("{dataset: e}", "there is no dataset 'e'"),
        ("{top: 1, top: 2}", "line 5: the key 'top' is repeated"),
        ("{targets: [*gene]}", "line 5"),
    ],
)
def test_invalid_analysis_raises_a_one_line_error(load_text, analysis, message):
    with pytest.raises(PairbayesError) as error_info:
        load_text(f"{DATASET}analyses:\n  m: {analysis}")
    assert message in str(error_info.value)
    assert "my.yaml" in str(error_info.value) and "\n" not in str(error_info.value)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "datasets: is required"),
        ("datasets:\n  d:\n    path:", "datasets.d.path: is required"),
        ("- a\n- b", "expected `key: value` lines"),
        ("datasets:\n\td: {path: x}", "Indent with spaces"),
        ("datasets: {d: d.csv}", "datasets.d: expected `key: value` lines"),
        ("datasets:\n  path: d.csv", "write `NAME: {path: data.csv}`"),
        ("datasets:\n\u00a0 d: {path: x}", "line 2: a no-break space"),
        ("datasets:\n  d:\u00a0{path: x}", "line 2: a no-break space"),
        (DATASET + "    missing: [“”, NA]", "line 4: “” has curly quotes"),
        (DATASET + "    missing: NA, -9", "in brackets"),
        (DATASET + "    missing: [-9 -8]", "with commas"),
        (DATASET + "    missing: listwise", "belongs under analyses"),
        (DATASET + "    missing: [NA, ?]", "single quotes"),
        (DATASET + "    delimiter: |", "single quotes"),
        (DATASET + "    sep: tab", "Did you mean 'delimiter'"),
        (DATASET + "    top: 5", "It belongs under analyses.NAME"),
        (DATASET + "    bins: 5", "It belongs under datasets.NAME.variables"),
        (DATASET + "    join: [d]", "joins itself"),
        (DATASET + "analyses: {../up: {}}", "must not start with a dot"),
        (DATASET + "    variables: {age: {bins: [30, 18]}}", "bins must be strictly increasing; got [30, 18]."),
        (DATASET + "  e: {path: e.csv}\nanalyses: {m: {}}", "`dataset` is required"),
    ],
)
def test_malformed_config_raises_an_error_with_a_hint(load_text, text, message):
    with pytest.raises(PairbayesError) as error_info:
        load_text(text)
    assert message in str(error_info.value)
