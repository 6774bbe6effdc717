import pytest
from page.pages import TIMEOUT_SECONDS, find_browser, load_election, make_admissions, make_mutations, render_frame
from playwright.sync_api import expect, sync_playwright


@pytest.fixture(scope="session")
def election_page():
    return render_frame(load_election(), {"variables": {"income": {"label": "Household earnings"}}})


@pytest.fixture(scope="session")
def admissions_page():
    return render_frame(make_admissions(), {"count": "Freq"}, strata=["Dept"])


@pytest.fixture(scope="session")
def mutations_page():
    return render_frame(make_mutations(), {"as": "presence"}, top=150)


@pytest.fixture(scope="module")
def tab():
    executable_path = find_browser("chromium")
    expect.set_options(timeout=1000 * TIMEOUT_SECONDS)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=executable_path)
        yield browser.new_page()
        browser.close()


@pytest.fixture
def open_page(tab, tmp_path):
    """Yield a function that opens HTML from a file. Fail on any console error or network request."""
    path, errors = tmp_path / "report.html", []
    local_prefixes = (path.as_uri(), "data:", "blob:", "about:")
    listeners = {
        "console": lambda message: message.type == "error" and errors.append(message.text),
        "pageerror": lambda error: errors.append(error.stack or error.message),
        "request": lambda request: request.url.startswith(local_prefixes) or errors.append(request.url),
    }
    for event, listener in listeners.items():
        tab.on(event, listener)

    def load_html(html, fragment="", width=1300):
        path.write_text(html, encoding="utf-8")
        tab.set_viewport_size({"width": width, "height": 800})
        tab.goto(path.as_uri() + fragment)
        return tab

    yield load_html
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert errors == []
