import pytest
from playwright.sync_api import expect

from tests.support.browser import PATIENCE_MS, chromium, serving


# Playwright keeps an event loop running, which tests in other files must not meet.
@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture(scope="module")
def link(stack):
    with serving(stack) as printed:
        yield printed


@pytest.fixture(scope="module")
def site(link):
    return link.partition("#")[0]


@pytest.fixture(scope="module")
def signed_in(browser, link):
    with browser.new_context(permissions=["clipboard-read"]) as context:
        context.set_default_timeout(PATIENCE_MS)
        first = context.new_page()
        first.goto(link)
        expect(first.locator("main")).to_be_visible()
        first.close()
        yield context


@pytest.fixture
def page(signed_in):
    """A page that is signed in. A script error or a breach of its policy fails the test."""
    troubles = []
    with signed_in.new_page() as opened:
        opened.on("pageerror", troubles.append)
        opened.on("console", lambda m: "Content Security" in m.text and troubles.append(m.text))
        yield opened
    assert not troubles


@pytest.fixture
def stranger(browser):
    with browser.new_context() as context:
        context.set_default_timeout(PATIENCE_MS)
        yield context.new_page()
