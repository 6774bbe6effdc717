"""The page in Chromium. `open_page` fails any test in which the page logs an error or makes a request."""

import io
import re
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from page.pages import load_election, make_admissions, render_frame, wrap_in_iframe
from playwright.sync_api import expect
from support import exact
from support.project import EXAMPLE

ROW_SELECTOR = "#pair-list tbody tr"
RECORD_COPIED_TEXT_JS = """() => {
  const { setData } = DataTransfer.prototype;
  DataTransfer.prototype.setData = function (type, text) {
    window.copiedText = text;
    setData.call(this, type, text);
  };
}"""


def expect_selected_names(tab, *names):
    expect(tab.locator("#pair-names b")).to_have_text(names)


def get_displayed_counts(tab):
    return [int(text.replace(",", "")) for text in tab.locator("#crosstab .cell").all_text_contents()]


def select_by_search(tab, query):
    tab.locator("#search").fill(query)
    tab.locator(ROW_SELECTOR).first.click()


def copy_table(tab):
    tab.evaluate(RECORD_COPIED_TEXT_JS)
    tab.locator("#copy-table").click()
    expect(tab.locator("#copy-status")).to_have_text("Copied.")
    return tab.evaluate("copiedText")


def save_figure(tab, extension):
    with tab.expect_download() as download:
        tab.locator(f"#save-{extension}").click()
    return download.value.suggested_filename, download.value.path().read_bytes()


def get_centre(locator):
    return np.array(
        locator.evaluate(
            "(node) => { const r = node.getBoundingClientRect(); return [r.x + r.width / 2, r.y + r.height / 2] }"
        )
    )


def test_search_matches_labels_and_a_click_selects_the_pair(open_page, election_page):
    tab = open_page(election_page)
    expect(tab.locator(ROW_SELECTOR)).to_have_count(28)
    select_by_search(tab, "EARNINGS educ")
    expect(tab.locator(ROW_SELECTOR)).to_have_count(1)
    expect_selected_names(tab, "education", "income")
    for element_id in ("pair-names", "figure", "heat-map", "column-list"):
        expect(tab.locator(f"#{element_id}")).to_contain_text("Household earnings")
    frame = load_election()
    table = pd.read_csv(io.StringIO(copy_table(tab)), sep="\t", index_col=0)
    assert table.index.name == "education \\ income"
    expected = pd.crosstab(frame["education"], frame["income"], margins=True, margins_name="Total")
    assert table.loc[expected.index, expected.columns].values.tolist() == expected.values.tolist()
    expect(tab.locator("#measures dd").first).to_have_text(
        f"{exact.compute_mixture_lbf(expected.values[:-1, :-1]):.1f}"
    )


def test_selected_pair_shows_its_parts_and_effect_bound(open_page, election_page):
    tab = open_page(election_page)
    tab.get_by_text("Does the prior matter?").click()
    expect(tab.locator("#priors svg")).to_be_visible()
    select_by_search(tab, "vote tv_news")
    expect(tab.locator("#parts")).to_contain_text("trend: ")
    select_by_search(tab, "income tv_news")
    expect(tab.locator("#interpretation")).to_contain_text("Cramér’s V above 0.")


def test_a_node_lists_its_links_and_an_edge_opens_its_table(open_page):
    rng = np.random.default_rng(0)
    middle = rng.random(2000) < 0.5
    columns = {"first": middle ^ (rng.random(2000) < 0.1), "middle": middle, "last": middle ^ (rng.random(2000) < 0.8)}
    tab = open_page(render_frame(pd.DataFrame(columns).astype(int)))
    items = tab.locator("#finding-list li")
    expect(items).to_have_text([re.compile(r"\d%.*positive"), re.compile(r"\d%.*negative")])
    tab.locator(".node", has_text="last").click()
    expect(tab.locator("#finding-scope")).to_have_text("2 links of last")
    expect(items.last).to_contain_text("Indirect: within levels of middle")
    edge = tab.locator(".edge:not(.dimmed)")
    expect(edge.locator("line").first).to_have_attribute("stroke", "#cf4f45")
    tab.mouse.click(*get_centre(edge))
    expect_selected_names(tab, "middle", "last")
    expect(tab.locator("#pair-names")).to_be_in_viewport()


def test_address_survives_reload_and_back(open_page, election_page):
    tab = open_page(election_page, "#a=income&b=vote")
    expect_selected_names(tab, "vote", "income")
    expect(tab.locator("#pair-names")).to_be_in_viewport()
    select_by_search(tab, "education income")
    assert tab.evaluate("location.hash") == "#a=education&b=income"
    tab.reload()
    expect_selected_names(tab, "education", "income")
    tab.evaluate("history.back()")
    expect_selected_names(tab, "vote", "income")
    tab.evaluate("location.hash = '#a=vote&b=height'")
    expect(tab.locator("#address-status")).to_contain_text("vote × height is not on this page")


def test_page_works_in_a_sandboxed_srcdoc_iframe(open_page, admissions_page):
    frame = open_page(wrap_in_iframe(admissions_page)).frame_locator("iframe")
    frame.locator("a[href='#columns']").click()
    expect(frame.locator("#column-search")).to_be_in_viewport()
    frame.locator(ROW_SELECTOR).press("Enter")
    frame.locator("#stratum").select_option("Dept = A")
    expect(frame.locator("#verdict")).to_contain_text("Dept = A only")
    frame.locator("#copy-table").press("Enter")
    expect(frame.locator("#copy-status")).to_have_text("Copied.")


def test_a_stratum_shows_its_own_figures_beside_a_forest_plot(open_page, admissions_page):
    tab = open_page(admissions_page)
    expect(tab.locator("#verdict")).to_contain_text("All 6 strata")
    # R's mantelhaen.test gives 0.9047 (0.7719 to 1.0603) for the opposite outcome.
    expect(tab.locator("#measures")).to_contain_text("Adjusted odds ratio (95%)1.11 (0.94 to 1.30)")
    expect(tab.locator("[data-layer]")).to_have_count(7)
    tab.locator("[data-layer='1']").click()
    tab.reload()
    expect(tab.locator("#verdict")).to_have_text(re.compile("Dept = A only · .* for association"))
    low, odds_ratio, high = (
        313 * 89 / (512 * 19) * np.exp(np.array([-1.96, 0, 1.96]) * np.sqrt(1 / 512 + 1 / 313 + 1 / 89 + 1 / 19))
    )
    expect(tab.locator("#measures")).to_contain_text(f"Odds ratio (95%){odds_ratio:.2f} ({low:.2f} to {high:.2f})")
    expect(tab.locator("#measures dd").first).to_have_text(f"{exact.compute_mixture_lbf([[89, 512], [19, 313]]):.2f}")
    assert get_displayed_counts(tab) == [89, 19, 512, 313]
    tab.locator("#stratum").select_option("Dept = F")
    assert get_displayed_counts(tab) == [24, 317, 22, 351]


def test_only_the_largest_of_many_strata_are_displayed(open_page):
    tab = open_page(render_frame(load_election(), pairs=[["vote", "income"]], strata=["party", "education"]))
    expect(tab.locator("#figure")).to_contain_text("The 8 largest of")
    expect(tab.locator("#stratum option")).to_have_count(9)


def test_table_copies_as_percentages(open_page, admissions_page):
    tab = open_page(admissions_page, "#a=Admit&b=Gender&stratum=Dept+%3D+B")
    tab.locator("#cell-mode").select_option("Row %")
    assert copy_table(tab).splitlines()[:2] == ["Gender \\ Admit\tAdmitted\tRejected\tTotal", "Female\t68\t32\t100"]
    tab.locator("#transpose").click()
    tab.locator("#cell-mode").select_option("Column %")
    assert copy_table(tab).splitlines()[2] == "Rejected\t32\t36.964\t36.752"


def test_saved_picture_equals_that_of_show(open_page, project):
    path = project.write("admissions.csv", make_admissions().to_csv(index=False))
    project.call_successfully("run", project.configure({"path": path, "count": "Freq"}, {"strata": ["Dept"]}))
    tab = open_page((project.directory / "results/main/report.html").read_text(encoding="utf-8"))
    for extension in ("svg", "png"):
        project.call_successfully("show", "results/main", "Gender", "Admit", "--plot", f"pair.{extension}")
    assert save_figure(tab, "svg") == ("Admit-Gender.svg", (project.directory / "pair.svg").read_bytes())
    file_name, png = save_figure(tab, "png")
    assert file_name == "Admit-Gender.png"
    assert png[:24] == (project.directory / "pair.png").read_bytes()[:24]  # The signature, width and height.


def test_search_and_sort_scroll_the_list_to_the_top(open_page, mutations_page):
    tab = open_page(mutations_page)
    scroller = tab.locator("#pairs .scroller")
    for change_list in (lambda: tab.locator("#search").fill("gene"), tab.locator("th.lbf button").click):
        scroller.evaluate("(node) => { node.scrollTop = node.scrollHeight }")
        expect(tab.locator(ROW_SELECTOR)).to_have_count(200)
        change_list()
        assert scroller.evaluate("(node) => node.scrollTop") == 0


def test_ordered_levels_stay_in_order_and_merge_with_neighbours(open_page):
    heights = np.repeat(np.arange(150, 190), 5 + np.minimum(np.arange(40), np.arange(40)[::-1]) ** 2)
    frame = pd.DataFrame({"height": heights, "tall": heights > 170})
    tab = open_page(render_frame(frame, {"variables": {"height": {"levels": list(range(150, 190))}}}))
    labels = tab.locator("#crosstab th[scope=row]").all_text_contents()[:-1]
    ranges = [[int(number) for number in re.findall(r"\d+", label)] for label in labels]
    assert [height for bounds in ranges for height in range(bounds[0], bounds[-1] + 1)] == list(range(150, 190))
    expect(tab.locator("#table-notes")).to_contain_text("the full 40 × 2 table")


def test_exclusion_is_stated_in_words_and_colour(open_page, mutations_page):
    tab = open_page(mutations_page)
    for query in ("FLT3 × TP53", "FLT3, TP53", "tp53 x flt3"):
        tab.locator("#search").fill(query)
        expect(tab.locator(ROW_SELECTOR)).to_have_count(1)
    cell = tab.locator("[data-cell]", has_text=re.compile(r"FLT3\s× TP53"))
    red, _, blue = bytes.fromhex(cell.locator("rect").get_attribute("fill")[1:])
    assert red > blue + 40
    cell.click()
    expect_selected_names(tab, "FLT3", "TP53")
    expect(tab.locator("#interpretation")).to_contain_text("exclude each other")
    expect(tab.locator("#verdict")).to_contain_text("not a discovery (q = ")
    expect(tab.locator("#crosstab th[scope=row]")).to_have_text(["absent", "present", "Total"])


def test_every_heat_map_cell_opens_its_table(open_page, mutations_page):
    tab = open_page(mutations_page)
    results = tab.locator("[data-cell]").evaluate_all("""(cells) => cells.filter((_, i) => i % 29 === 0).map((cell) => {
      cell.dispatchEvent(new MouseEvent("click", { bubbles: true }));
      const names = [...document.querySelectorAll("#pair-names b")].map((node) => node.textContent);
      return [cell.querySelector("title").textContent, names, document.querySelector("#table-views").hidden];
    })""")
    assert len(results) == 30
    for title, names, is_table_hidden in results:
        assert sorted(title.replace("× ", "").splitlines()[:2]) == sorted(names)
        assert not is_table_hidden


def test_a_pair_cut_by_top_is_referred_to_show(open_page, mutations_page):
    tab = open_page(mutations_page)
    tab.locator("#search").fill("gene597 gene596")
    expect(tab.locator("#unlisted")).to_contain_text("ranked.tsv has only the top 150. “pairbayes show” prints any")


def test_column_table_has_the_leading_variables_and_a_search(open_page, mutations_page):
    tab = open_page(mutations_page)
    expect(tab.locator("#columns")).to_contain_text("500 of 600 columns")
    tab.locator("#column-search").fill("tp53")
    expect(tab.locator("#column-list tbody tr:not([hidden]) b")).to_have_text(["TP53"])


def test_scatter_plot_selects_and_marks_the_nearest_point(open_page, election_page):
    tab = open_page(election_page)
    points = tab.locator("#effects circle:not([id])")
    centres = np.array(points.evaluate_all("(nodes) => nodes.map((n) => [n.cx.baseVal.value, n.cy.baseVal.value])"))
    distances = np.linalg.norm(centres[:, None] - centres, axis=2)
    indices = np.argwhere((distances > 3) & (distances < 10))[0]  # Two points within reach of one click.
    for index in indices.tolist():
        tab.locator("#effects").scroll_into_view_if_needed()
        tab.mouse.click(*get_centre(points.nth(index)).round())
        for name in ("cx", "cy"):
            assert float(tab.locator("#selected-point").get_attribute(name)) == pytest.approx(
                centres[index, int(name == "cy")], abs=0.01
            )
    expect(tab.locator("#selected-point")).to_have_attribute("visibility", "visible")


def test_keyboard_navigation_keeps_the_row(open_page, election_page):
    tab = open_page(election_page)
    for _ in range(2):
        tab.locator("th.lbf button").click()
    assert tab.locator(f"{ROW_SELECTOR} .rank").all_text_contents() == [str(rank) for rank in range(28, 0, -1)]
    tab.locator(ROW_SELECTOR).first.click()
    for key in ("ArrowDown", "ArrowDown", "Tab", "Shift+Tab", "ArrowDown"):
        tab.keyboard.press(key)
    expect(tab.locator("#verdict")).to_contain_text("Rank 25 ")
    expect(tab.locator(ROW_SELECTOR).nth(3)).to_be_focused()


def test_narrow_viewport_shows_q_and_scrolls_to_the_table(open_page):
    question = "In general, is it rude to ask a stranger, on a long flight, about their " * 2
    tab = open_page(render_frame(pd.read_csv(EXAMPLE).add_prefix(question)), width=390)
    expect(tab.locator(f"{ROW_SELECTOR} .q_value").first).to_be_visible()
    tab.locator(ROW_SELECTOR).nth(1).click()
    assert 0 <= tab.locator("#verdict").evaluate("(node) => node.getBoundingClientRect().top") < 50
    assert tab.evaluate("document.documentElement.scrollWidth") <= 390


def test_names_and_labels_stay_text(open_page):
    names, labels = ("=1+1", "</script><b>&x</b>"), {"c0": '<i>"y"', "c1": "@z"}
    frame = exact.make_records([[30, 5], [4, 19]], names).replace(labels | {"r0": "+r"})
    tab = open_page(render_frame(frame, analysis_name="<u>{{ 1 }}</u>"))
    expect_selected_names(tab, *names)
    expect(tab.locator("h1")).to_have_text("<u>{{ 1 }}</u>")
    expect(tab.locator(".node text")).to_contain_text([names[0]])
    texts = set(ElementTree.fromstring(save_figure(tab, "svg")[1]).itertext())
    assert {" × ".join(names), *labels.values()} <= texts
    tab.locator("#transpose").click()
    expected = (
        '\'=1+1 \\ </script><b>&x</b>\t"<i>""y"""\t\'@z\tTotal\n\'+r\t30\t5\t35\nr1\t4\t19\t23\nTotal\t34\t24\t58\n'
    )
    assert copy_table(tab) == expected
    tab.evaluate("copiedText = ''; getSelection().selectAllChildren(document.querySelector('#crosstab'))")
    tab.keyboard.press("Control+c")
    assert tab.evaluate("copiedText") == expected


def test_large_counts_are_exact(open_page):
    counts = [2**50 + 1, 2**33 + 1, 3, 2**49 + 7]
    frame = pd.DataFrame({"a": list("xyxy"), "b": list("uuvv"), "records": counts})
    assert get_displayed_counts(open_page(render_frame(frame, {"count": "records"}))) == counts


def test_page_reports_that_no_pair_was_scored(open_page):
    tab = open_page(render_frame(pd.DataFrame({"a": ["x", "y", None, None] * 5, "b": [None, None, "u", "v"] * 5})))
    expect(tab.locator("#summary")).to_contain_text("No pair could be scored.")
    expect(tab.locator("#columns tbody tr")).to_have_count(2)


def test_content_security_policy_blocks_external_sources(open_page, election_page):
    policy = open_page(election_page).locator("meta[http-equiv=Content-Security-Policy]").get_attribute("content")
    sources = {name: values for name, *values in map(str.split, policy.split(";"))}
    assert sources["default-src"] == ["'none'"]
    assert [source[:8] for source in sources.pop("script-src")] == ["'sha256-"]
    assert {source for values in sources.values() for source in values} == {"'none'", "data:", "'unsafe-inline'"}
