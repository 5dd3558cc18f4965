"""Uses the page in Chromium. If SCREENSHOTS names a folder, pictures of it are left there."""

import json
import os
import shutil
import tempfile
import unittest
from pathlib import Path
from typing import Any

from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.keys import Keys

from shop import AWKWARD_NAME_SHOWN, running_shop, until

CUSTOMERS = 100_000


def start_chromium(folder: str) -> Any:
    """It can resolve no name, and keeps its profile and its downloads in the folder."""
    chrome: Any = webdriver
    options = chrome.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for flag in ["headless", "disable-gpu", "disable-quic", "no-first-run", "no-proxy-server",
                 "disable-background-networking", "disable-component-update", "disable-sync",
                 "host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
                 "window-size=1440,1000", f"user-data-dir={folder}/profile"]:
        options.add_argument(f"--{flag}")
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    options.add_experimental_option("prefs", {"download.default_directory": folder})
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    driver = shutil.which("chromedriver") or "chromedriver"
    return chrome.Chrome(service=Service(driver), options=options)


class Page(unittest.TestCase):
    url: str
    folder: str
    browser: Any

    @classmethod
    def setUpClass(cls) -> None:
        cls.url = cls.enterClassContext(running_shop(CUSTOMERS))
        cls.folder = cls.enterClassContext(tempfile.TemporaryDirectory(ignore_cleanup_errors=True))
        cls.browser = cls.enterClassContext(start_chromium(cls.folder))

    def setUp(self) -> None:
        self.browser.get(self.url)
        until(lambda: self.texts("#status") == ["Live"])

    def tearDown(self) -> None:
        """A script's error, and anything that the page's policy has blocked, is logged."""
        self.assertEqual(self.browser.get_log("browser"), [])

    def texts(self, selector: str) -> list[str]:
        return list(self.browser.execute_script(
            "return [...document.querySelectorAll(arguments[0])].map((each) => each.textContent)",
            selector))

    def names(self) -> list[str]:
        return self.texts("#rows td:nth-child(2)")

    def press(self, *keys: str) -> None:
        self.browser.switch_to.active_element.send_keys(*keys)

    def push(self, selector: str) -> None:
        self.browser.find_element("css selector", selector).send_keys(Keys.ENTER)

    def wait_for_text(self, selector: str, part: str) -> None:
        """Typing in the search asks again at once, which saves waiting for the next refresh."""
        def is_there() -> bool:
            self.browser.execute_script(
                "document.getElementById('search').dispatchEvent(new Event('input'))")
            return any(part in text for text in self.texts(selector))

        until(is_there)

    def test_it_lists_a_page_at_a_time_and_sorts(self) -> None:
        self.assertEqual(len(self.names()), 50)
        self.push("th [data-value=id]")
        until(lambda: self.names()[0] == "root")
        self.push("#pager button:last-child")
        until(lambda: self.texts("#pager span")[0].startswith("51–100 of 100,0"))
        self.push("th [data-value=heap]")
        until(lambda: self.names()[0] == "ledger")
        self.assertEqual(self.texts("th[aria-sort=descending]"), ["Heap"])

    def test_names_stay_text(self) -> None:
        self.press("/")
        self.press("<img")
        until(lambda: self.texts("#pager span") == [f"1–50 of {CUSTOMERS:,}"])
        self.assertEqual(set(self.names()), {AWKWARD_NAME_SHOWN})
        self.push("#rows button")
        until(lambda: self.texts("#detail h2") == [AWKWARD_NAME_SHOWN])
        self.assertEqual((self.texts("img"), self.browser.title), ([], "Observatory"))

    def test_long_names_do_not_widen_the_table(self) -> None:
        self.press("/")
        self.press("<img")
        until(lambda: set(self.names()) == {AWKWARD_NAME_SHOWN})
        self.addCleanup(self.browser.execute_cdp_cmd, "Emulation.clearDeviceMetricsOverride", {})
        for width in [1000, 1300]:
            self.browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", {
                "width": width, "height": 900, "deviceScaleFactor": 1, "mobile": False})
            excess = self.browser.execute_script(
                "const box = document.querySelector('.scrolls');"
                "return box.scrollWidth - box.clientWidth")
            self.assertEqual(excess, 0, f"at {width} px")

    def test_it_pauses_resumes_and_kills_by_keyboard(self) -> None:
        self.press("/")
        self.press("till 2")
        until(lambda: self.names() == ["till 2"])
        self.press(Keys.ARROW_DOWN)
        self.press(Keys.ENTER)
        until(lambda: self.texts("#detail h2") == ["till 2"])

        while self.browser.switch_to.active_element.text != "Pause":
            self.press(Keys.TAB)
        self.press(Keys.ENTER)
        self.wait_for_text("#detail .badge", "paused")
        self.wait_for_text("#detail li", "mail in its queue")
        self.assertEqual(self.browser.switch_to.active_element.text, "Resume")
        self.press(Keys.ENTER)
        self.wait_for_text("#detail button", "Pause")

        self.press(Keys.TAB)
        self.press(Keys.ENTER)
        self.browser.switch_to.alert.accept()
        self.wait_for_text("#detail p", "has exited")
        self.press(Keys.ESCAPE)
        until(lambda: not self.browser.find_element("id", "detail").is_displayed())

    def test_it_shows_trouble_in_light_and_dark(self) -> None:
        self.wait_for_text("#errors p", "the bank hung up")
        self.wait_for_text("#letters li", "receipt")
        self.wait_for_text("#tree ul ul ul li", "payments restarted")
        self.wait_for_text("#stuck p", "reports has been stuck")
        until(lambda: self.texts("figcaption b")[3].startswith("100,0"))

        backgrounds = set()
        for scheme in ["light", "dark"]:
            self.browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {
                "features": [{"name": "prefers-color-scheme", "value": scheme}]})
            body = self.browser.find_element("tag name", "body")
            backgrounds.add(body.value_of_css_property("background-color"))
            if folder := os.environ.get("SCREENSHOTS"):
                self.browser.save_screenshot(f"{folder}/{scheme}.png")
        self.assertEqual(len(backgrounds), 2)

    def test_it_downloads_a_trace(self) -> None:
        self.browser.find_element("id", "trace").click()
        saved = Path(self.folder) / "isolates-trace.json"
        until(lambda: saved.exists() and saved.read_bytes().endswith(b"}}\n"))
        events = json.loads(saved.read_bytes())["traceEvents"]
        self.assertIn("order", {each["name"] for each in events})


if __name__ == "__main__":
    unittest.main()
