import shutil

import pytest


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs Chromium on the PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture(scope="module")
def tab(browser):
    """One tab, as narrow as a phone, for all the tests of a file."""
    tab = browser.new_context(viewport={"width": 390, "height": 800}, has_touch=True).new_page()
    tab.set_default_timeout(30_000)
    return tab


@pytest.fixture
def page(tab):
    """That tab. The test fails on any error in a page's script."""
    faults = []
    tab.on("pageerror", note := lambda error: faults.append(error))
    yield tab
    tab.remove_listener("pageerror", note)
    assert faults == []
