"""One walk through the page in Firefox. The other tests of the page use Chromium."""

from selenium.webdriver import Keys
from selenium.webdriver.common.by import By
from selenium.webdriver.support.expected_conditions import (
    presence_of_element_located,
    text_to_be_present_in_element,
)
from selenium.webdriver.support.wait import WebDriverWait

from tests.support.browser import firefox


def test_a_link_the_keys_search_and_the_theme_work(sample_page):
    def find(selector):
        return wait.until(presence_of_element_located((By.CSS_SELECTOR, selector)))

    def expect_text(selector, text):
        wait.until(text_to_be_present_in_element((By.CSS_SELECTOR, selector), text), text)

    with firefox() as browser:
        wait = WebDriverWait(browser, timeout=60, poll_frequency=0.05)
        browser.get(f"{sample_page.as_uri()}#case=p/steps[n=1]")
        expect_text("#drawer .steps .idle", "not run: the condition was false")
        browser.switch_to.active_element.send_keys(Keys.ESCAPE)
        wait.until(lambda _: "case=" not in browser.current_url)

        find(".metric .cell").send_keys(Keys.END, Keys.ENTER)
        expect_text("#drawer .message", "wanted node 0")
        browser.back()
        find("#drawer:not([open])")

        find("#search").send_keys("wanted node 0")
        expect_text("#cases [role=status]", "2 cases: 2 failed")
        find("#theme").click()
        browser.refresh()
        expect_text("#cases [role=status]", "2 cases: 2 failed")
        assert find("body").value_of_css_property("background-color") == "rgb(14, 17, 22)"
        assert find(".trends .curve").size["width"] > 100
