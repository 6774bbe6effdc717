"""Helpers that render a page from a data frame and parse it."""

import html
import json
import os
import re
import shutil

import numpy as np
import pandas as pd
import pytest
from support import exact
from support.project import EXAMPLE
from support.stages import open_ranking

from pairbayes.findings import compute_findings
from pairbayes.report.page import render_page

TIMEOUT_SECONDS = 30


def find_browser(name):
    """Return the path of the executable `name`. Without it, skip the test, or fail it if tools are required."""
    if not (executable_path := shutil.which(name)):
        (pytest.fail if os.environ.get("PAIRBAYES_REQUIRE_TOOLS") else pytest.skip)(f"{name} is not on PATH")
    return executable_path


def wrap_in_iframe(page):
    """Return a document that embeds `page` as a notebook does."""
    attributes = 'sandbox="allow-scripts allow-downloads" style="width: 100%; height: 750px"'
    return f'<!doctype html><meta charset="utf-8"><iframe {attributes} srcdoc="{html.escape(page)}"></iframe>'


def load_election():
    """Return the example data without the columns that would be binned."""
    return pd.read_csv(EXAMPLE, dtype=str).drop(columns=["age", "town_thousands"])


def compute_election_lbf(frame, a, b):
    """Return the default LBF of columns `a` and `b` of `load_election()`. Only tv_news_days is ordered."""
    return exact.compute_mixture_lbf(exact.compute_crosstab(frame, a, b), (a == "tv_news_days", b == "tv_news_days"))


def render_frame(frame, dataset_options=None, analysis_name="main", **analysis_options):
    with open_ranking(frame, 1, **(dataset_options or {}), **analysis_options) as (ranking, scratch_directory):
        return render_page(analysis_name, ranking, scratch_directory, compute_findings(ranking, scratch_directory))


def parse_page_data(page):
    return json.loads(re.search(r'id="data">(.*?)</script>', page)[1])


def get_pair_variables(data, pair):
    return [data["variables"][str(pair[side])] for side in "ab"]


def extract_text(page, element_id):
    """Return the text of the element with `element_id`, without tags and with whitespace collapsed."""
    markup = re.search(rf'<(\w+) id="{element_id}">(.*?)</\1>', page, re.DOTALL)[2]
    return " ".join(html.unescape(re.sub(r"<[^>]*>", "", markup)).split())


def get_level_labels(data, pair):
    """Return the displayed labels of `pair`'s rows and of its columns."""
    return [
        [level if isinstance(level, str) else variable["levels"][level] for level in levels]
        for variable, levels in zip(get_pair_variables(data, pair), pair["table"]["levels"], strict=True)
    ]


def get_cells(pair, key="observed"):
    """Return the array `key` of `pair`'s table, indexed by [layer, row, column]."""
    return np.reshape(pair["table"][key], (-1, *map(len, pair["table"]["levels"])))


def make_admissions():
    """Return the Berkeley admissions of 1973 (Bickel, Hammel and O'Connell 1975) as a frequency table."""
    counts = [512, 313, 89, 19, 353, 207, 17, 8, 120, 205, 202, 391]
    counts += [138, 279, 131, 244, 53, 138, 94, 299, 22, 351, 24, 317]
    levels = {"Dept": list("ABCDEF"), "Gender": ["Male", "Female"], "Admit": ["Admitted", "Rejected"]}
    frame = pd.MultiIndex.from_product(levels.values(), names=levels).to_frame(index=False)
    return frame[["Admit", "Gender", "Dept"]].assign(Freq=counts)


def make_mutations():
    """Return 600 presence columns. FLT3 and TP53, the last two, never co-occur, which is no discovery among so many."""
    rng, samples = np.random.default_rng(0), np.arange(200)
    frame = pd.DataFrame(rng.random((200, 598)) < 0.3).add_prefix("gene")
    return frame.assign(FLT3=samples < 56, TP53=samples >= 176).astype(int)
