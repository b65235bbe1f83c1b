"""Headless Chromium, for looking at report pages."""

from contextlib import contextmanager

from playwright.sync_api import sync_playwright

from tests.support.needs import need_program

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


def wait_until_ready(page):
    page.wait_for_selector("body[data-ready]", state="attached")
