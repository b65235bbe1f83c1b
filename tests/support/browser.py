"""Headless Chromium and Firefox, for looking at report pages."""

from contextlib import contextmanager

from playwright.sync_api import sync_playwright

from tests.support.needs import CACHE, need, need_program

_ARGUMENTS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@contextmanager
def chromium():
    program = need_program("chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=_ARGUMENTS)
        yield browser
        browser.close()


@contextmanager
def firefox():
    """Through Selenium, since Playwright drives only a build of its own."""
    from selenium.webdriver import Firefox, FirefoxOptions, FirefoxService

    driver = CACHE / "geckodriver/bin/geckodriver"
    need(driver.exists(), "geckodriver")
    options = FirefoxOptions()
    options.binary_location = need_program("firefox-esr")
    options.add_argument("--headless")
    with Firefox(options, FirefoxService(str(driver))) as browser:
        yield browser


def wait_until_ready(page):
    page.wait_for_selector("body[data-ready]", state="attached")
