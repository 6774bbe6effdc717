"""The features of the page that differ most between browsers, in a stock Firefox, which Playwright cannot drive."""

import socket
import struct
from xml.etree import ElementTree

import pytest
from marionette_driver import By, Wait
from marionette_driver.keys import Keys
from marionette_driver.marionette import Marionette
from page.pages import TIMEOUT_SECONDS, find_browser, wrap_in_iframe


@pytest.fixture(scope="module")
def download_directory(tmp_path_factory):
    return tmp_path_factory.mktemp("downloads")


@pytest.fixture(scope="module")
def firefox(download_directory, tmp_path_factory):
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
    preferences = {
        "browser.download.folderList": 2,  # Use browser.download.dir.
        "browser.download.dir": str(download_directory),
        "browser.download.alwaysOpenPanel": False,
        "browser.download.viewableInternally.enabledTypes": "",
    }
    log_path = tmp_path_factory.mktemp("firefox") / "gecko.log"
    driver = Marionette(
        port=port, bin=find_browser("firefox-esr"), headless=True, prefs=preferences, gecko_log=str(log_path)
    )
    driver.start_session()
    driver.set_window_rect(width=1300, height=900)
    yield driver
    profile = driver.instance.profile
    driver.cleanup()
    profile.cleanup()
    profile.restore = False  # Otherwise its finalizer repeats the cleanup, and fails, at interpreter exit.


@pytest.fixture
def load_html(firefox, tmp_path):
    def load_html(html, fragment=""):
        (tmp_path / "report.html").write_text(html, encoding="utf-8")
        firefox.navigate((tmp_path / "report.html").as_uri() + fragment)

    return load_html


def find_element(firefox, selector):
    return firefox.find_element(By.CSS_SELECTOR, selector)


def wait_for_text(firefox, selector, text):
    Wait(firefox, TIMEOUT_SECONDS).until(
        lambda _: text in find_element(firefox, selector).get_property("textContent"),
        message=f"{selector} lacks {text!r}",
    )


def test_plots_search_keyboard_and_address(firefox, load_html, election_page):
    load_html(election_page, "#a=vote&b=income")
    wait_for_text(firefox, "#pair-names", "Household earnings")
    for element_id in ("network", "figure", "heat-map", "effects"):
        assert find_element(firefox, f"#{element_id} svg").rect["height"] > 100
    find_element(firefox, "#search").send_keys("vote × party")
    find_element(firefox, "#pair-list tbody tr").send_keys(Keys.ENTER)
    assert firefox.get_url().endswith("#a=vote&b=party")
    firefox.refresh()
    wait_for_text(firefox, "#pair-names", "party")
    firefox.go_back()
    wait_for_text(firefox, "#pair-names", "income")
    find_element(firefox, ".node text").click()
    wait_for_text(firefox, "#finding-scope", "links of vote")


def test_picture_saves_and_table_copies(firefox, load_html, admissions_page, download_directory):
    load_html(admissions_page, "#a=Admit&b=Gender&stratum=Dept+%3D+A")
    find_element(firefox, "#copy-table").click()
    find_element(firefox, "#search").send_keys(Keys.CONTROL, "v")
    assert find_element(firefox, "#search").get_property("value").split()[6:10] == ["Female", "89", "19", "108"]
    paths = [download_directory / f"Admit-Gender.{extension}" for extension in ("png", "svg")]
    for path in paths:
        find_element(firefox, f"#save-{path.suffix[1:]}").click()
        Wait(firefox, TIMEOUT_SECONDS).until(lambda _, path=path: path.exists() and path.stat().st_size)
    svg = ElementTree.parse(paths[1]).getroot()
    assert "Admit × Gender" in svg.itertext()
    assert struct.unpack(">II", paths[0].read_bytes()[16:24]) == (2 * int(svg.get("width")), 2 * int(svg.get("height")))


def test_page_works_in_a_sandboxed_srcdoc_iframe(firefox, load_html, admissions_page):
    load_html(wrap_in_iframe(admissions_page))
    firefox.switch_to_frame(0)
    find_element(firefox, "[data-layer='1'] text").click()
    wait_for_text(firefox, "#verdict", "Dept = A only")
    find_element(firefox, "#copy-table").click()
    wait_for_text(firefox, "#copy-status", "Copied.")
