"""Uses the page in Chromium. If SCREENSHOTS names a folder, pictures of it are left there."""

import itertools
import json
import os
import shutil
import signal
import tempfile
import unittest
from pathlib import Path
from typing import Any

from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.keys import Keys

from shop import AWKWARD_NAME_SHOWN, running_shop, shop_process, until

CUSTOMERS = 100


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
        self.visit(self.url)

    def tearDown(self) -> None:
        """A script's error, and anything that the page's policy has blocked, is logged."""
        self.assertEqual(self.browser.get_log("browser"), [])

    def visit(self, url: str) -> None:
        self.browser.get("about:blank")
        self.browser.get(url)
        until(self.names)

    def visit_own_shop(self, customers: int, name: str = "") -> Any:
        """For a test that harms the shop, or needs other customers. Returns its process."""
        process, url = self.enterContext(shop_process(customers, name.encode()))
        self.addCleanup(self.browser.get, "about:blank")
        self.visit(url)
        return process

    def resize(self, width: int, height: int = 900) -> None:
        self.addCleanup(self.browser.execute_cdp_cmd, "Emulation.clearDeviceMetricsOverride", {})
        self.browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", {
            "width": width, "height": height, "deviceScaleFactor": 1, "mobile": False})

    def picture(self, name: str) -> None:
        if folder := os.environ.get("SCREENSHOTS"):
            self.browser.save_screenshot(f"{folder}/{name}.png")

    def boxes(self, selector: str) -> list[dict[str, float]]:
        return list(self.browser.execute_script(
            "return [...document.querySelectorAll(arguments[0])]"
            ".map((each) => each.getBoundingClientRect().toJSON())", selector))

    def assert_in_view(self, selector: str) -> None:
        width, height = self.browser.execute_script("return [innerWidth, innerHeight]")
        box = self.boxes(selector)[0]
        self.assertTrue(0 <= box["left"] < box["right"] <= width, (selector, box))
        self.assertTrue(0 <= box["top"] < box["bottom"] <= height, (selector, box))

    def search(self, text: str) -> None:
        self.browser.find_element("id", "search").send_keys(
            Keys.CONTROL, "a", Keys.NULL, Keys.BACKSPACE, text)

    def searched(self) -> str:
        return str(self.browser.find_element("id", "search").get_property("value"))

    def open(self, name: str) -> None:
        self.search(name)
        until(lambda: self.names() == [name])
        self.push("#rows button")
        self.wait_for_controls()

    def wait_for_controls(self) -> None:
        until(lambda: self.texts("#detail .danger[aria-disabled=false]"))

    def range(self) -> str:
        return self.texts("#pager span")[0]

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
        """A page that comes into view asks at once, which saves waiting for the next refresh."""
        def is_there() -> bool:
            self.browser.execute_script("document.dispatchEvent(new Event('visibilitychange'))")
            return any(part in text for text in self.texts(selector))

        until(is_there)

    def test_it_lists_a_page_at_a_time_and_sorts(self) -> None:
        self.visit_own_shop(100_000)
        self.assertEqual(len(self.names()), 50)
        self.push("th [data-value=id]")
        until(lambda: self.names()[0] == "root")
        self.push("#pager button:last-child")
        until(lambda: self.texts("#pager span")[0].startswith("51–100 of 100,0"))
        self.push("th [data-value=heap]")
        until(lambda: self.names()[0] == "ledger")
        self.assertEqual(self.texts("th[aria-sort=descending]"), ["Heap"])

        # Next stops at the last page that the server gives, however fast it is pressed.
        self.browser.execute_script(
            "for (let i = 0; i < 210; ++i) document.querySelector('#pager :last-child').click()")
        until(lambda: self.range().startswith("10,001–10,050 of"))
        self.assertIn("Search or sort", self.range())
        self.assertEqual(self.texts("#pager [aria-disabled=true]"), ["Next"])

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
        for width in [1000, 1300]:
            self.resize(width)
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
        self.wait_for_controls()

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
        question = self.browser.switch_to.alert.text
        self.browser.switch_to.alert.accept()
        self.assertRegex(question, r'(?s)^Kill "till 2" \(#\d+\).*supervisor, shop #.*are lost')
        self.wait_for_text("#detail p", "has exited")
        self.assertEqual(self.texts("#detail h2"), ["till 2"])
        self.press(Keys.ESCAPE)
        until(lambda: not self.browser.find_element("id", "detail").is_displayed())

    def test_it_shows_trouble_in_light_and_dark(self) -> None:
        self.wait_for_text("#errors p", "the bank hung up")
        self.wait_for_text("#letters li", "receipt")
        self.wait_for_text("#tree ul ul ul li", "payments restarted")
        self.wait_for_text("#stuck p", "reports has been stuck")
        until(lambda: self.texts("figcaption b")[3] in {"110", "111"})

        backgrounds = set()
        for scheme in ["light", "dark"]:
            self.browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {
                "features": [{"name": "prefers-color-scheme", "value": scheme}]})
            body = self.browser.find_element("tag name", "body")
            backgrounds.add(body.value_of_css_property("background-color"))
            self.picture(scheme)
        self.assertEqual(len(backgrounds), 2)

    def test_it_downloads_a_trace(self) -> None:
        self.browser.find_element("id", "trace").click()
        saved = Path(self.folder) / "isolates-trace.json"
        until(lambda: saved.exists() and saved.read_bytes().endswith(b"}}\n"))
        events = json.loads(saved.read_bytes())["traceEvents"]
        self.assertIn("order", {each["name"] for each in events})

    def test_a_notice_stays_in_view_while_the_figures_are_old(self) -> None:
        shop = self.visit_own_shop(100)
        self.open("till 1")
        self.search("")
        until(lambda: len(self.names()) == 50)
        self.browser.execute_script("scrollTo(0, 500)")

        shop.send_signal(signal.SIGSTOP)
        until(lambda: self.texts("#status") == ["No answer"])
        self.assertRegex(self.texts("#notice")[0], r"suspended.*figures are ([2-9]|\d\d+) s old")
        self.assert_in_view("#notice")
        self.picture("suspended")

        shop.send_signal(signal.SIGCONT)
        until(lambda: self.texts("#status") == ["Slow"])
        self.assertRegex(self.texts("#notice")[0], r"asks every 10 s.*figures are \d+ s old")
        self.assert_in_view("#notice")

        shop.terminate()
        shop.wait()
        self.push("#detail [data-action=pause]")
        until(lambda: self.texts("#status") == ["Not live"])
        self.assertRegex(self.texts("#failure")[0], r"^Could not pause till 1 #\d+\. .*exited")
        self.assertRegex(self.texts("#notice")[0], r"exited.*figures are \d+ s old")
        self.assert_in_view("#notice")
        self.browser.get("about:blank")
        self.assertEqual({each["source"] for each in self.browser.get_log("browser")}, {"network"})

    def test_a_double_click_opens_the_row_that_it_began_on(self) -> None:
        self.push("th [data-value=id]")
        until(lambda: self.names()[0] == "root")
        for width in [1440, 700]:
            self.resize(width)
            row = self.browser.find_element("css selector", "#rows tr:nth-child(40)")
            self.browser.execute_script("arguments[0].scrollIntoView({block: 'center'})", row)
            scrolled = self.browser.execute_script("return scrollY")

            box = self.boxes("#rows tr:nth-child(40)")[0]
            for clicks, kind in itertools.product([1, 2], ["mousePressed", "mouseReleased"]):
                self.browser.execute_cdp_cmd("Input.dispatchMouseEvent", {
                    "type": kind, "button": "left", "clickCount": clicks,
                    "x": box["left"] + 20, "y": box["top"] + 10})
            self.assertIn(f"#{row.get_attribute('data-value')} ", self.texts("#detail p")[0])
            self.assertEqual(self.browser.execute_script("return scrollY"), scrolled)
            self.assert_in_view("#detail")
            self.push("#detail [data-action=close]")

    def test_ids_come_with_their_names(self) -> None:
        self.visit_own_shop(0)
        self.open("payments")
        self.assertEqual(self.texts("#rows .supervisor-cell"), ["office"])
        self.push("#detail [data-action=pause]")
        self.open("till 1")
        self.wait_for_text("#detail li", "waits for a reply from payments #")
        self.picture("detail")

    def test_a_detail_counts_each_type_of_message(self) -> None:
        self.open("printer")
        self.wait_for_text("#messages td", "receipt")
        self.assertRegex(" ".join(self.texts("#messages td")), r"receipt [1-9][\d,]* [\d.]+ m?s")
        self.picture("messages")

    def test_a_view_that_the_server_refuses_is_dropped(self) -> None:
        self.visit(self.url + "#offset=20000")
        self.assertTrue(self.range().startswith("1–50 of"))
        self.assertIn("offset must be", self.texts("#failure")[0])
        self.assertEqual({each["source"] for each in self.browser.get_log("browser")}, {"network"})

    def test_it_finds_whatever_matches(self) -> None:
        self.visit_own_shop(51, "Überweisung")
        self.open("office")
        self.push("#detail [data-action=children]")
        until(lambda: sorted(self.names()) == ["ledger", "payments"])
        self.assertEqual(self.searched(), "")
        scope, number = self.texts("#scope button")[0].rsplit(" ", 1)
        self.assertEqual(scope, "children of office")

        self.push("#scope button")
        self.search(number)
        until(lambda: self.names() == ["office"])

        self.search("über")
        until(lambda: self.range() == "1–50 of 51")
        self.push("#pager button:last-child")
        until(lambda: self.range() == "51–51 of 51")
        self.push("#rows button")
        self.wait_for_controls()
        self.push("#detail .danger")
        self.browser.switch_to.alert.accept()
        self.wait_for_text("#pager span", "1–50 of 50")

    def test_reload_and_back_keep_the_view(self) -> None:
        def shows_tills() -> bool:
            return {name[:4] for name in self.names()} == {"till"}

        def sorted_by() -> list[str]:
            return self.texts("th[aria-sort]")

        self.push("th [data-value=id]")
        self.search("till")
        until(lambda: str(self.browser.current_url).endswith("#search=till&sort=id"))
        self.browser.refresh()
        until(shows_tills)
        self.assertEqual((self.searched(), sorted_by()), ("till", ["Id"]))

        self.push("#metrics")
        until(lambda: "/metrics" in self.browser.current_url)
        self.browser.back()
        until(shows_tills)
        self.assertEqual((self.searched(), sorted_by()), ("till", ["Id"]))

        self.browser.back()
        until(lambda: "root" in self.names())
        self.assertEqual((self.searched(), sorted_by()), ("", ["Id"]))
        self.browser.get_log("browser")  # The metrics have no icon.

    def test_clicks_leave_frozen_figures_alone(self) -> None:
        self.push("#freeze")
        frozen = self.texts("#rows td, #charts, #counters")
        self.browser.execute_script(
            "window.requests = 0; const send = fetch;"
            "window.fetch = (...given) => (++window.requests, send(...given))")

        for selector in ["th [data-value=id]", "#filters button", "#pager button:last-child",
                         "#rows button"]:
            self.push(selector)
        self.search("till")
        self.assertEqual(self.texts("#detail h2"), self.names()[:1])
        self.assertEqual(self.browser.execute_script("return window.requests"), 0)
        self.assertEqual(self.texts("#rows td, #charts, #counters"), frozen)
        self.assertRegex(self.texts("#notice")[0], r"^Frozen.*figures are \d+ s old")

        self.push("#freeze")
        until(lambda: self.texts("#rows td, #charts, #counters") != frozen)

    def test_a_narrow_window_shows_what_matters(self) -> None:
        until(lambda: bool(self.browser.execute_script(
            "document.dispatchEvent(new Event('visibilitychange'));"
            "const stuck = document.querySelector('#stuck p');"
            "if (stuck) document.getElementById('freeze').click();"
            "return Boolean(stuck)")))

        for width in [780, 400]:
            self.resize(width)
            self.assert_in_view("#stuck p")
            room = self.boxes("#stuck")[0]
            self.assertLessEqual(self.boxes("#stuck p")[0]["right"], room["right"])
            self.picture(f"narrow-{width}")

            self.browser.execute_script("document.querySelector('.scrolls').scrollLeft = 1000")
            self.assert_in_view("#rows .name-cell button")
            self.assertGreater(self.boxes("#rows .name-cell button")[0]["width"], 100)

        self.push("#stuck button")
        self.assert_in_view("#detail li")
        self.assertLess(self.boxes("#detail li")[0]["top"], self.boxes("#detail dl")[0]["top"])
        self.assertNotIn("–", self.texts("#detail dd"))
        self.picture("narrow-detail")

    def test_the_chips_keep_their_places(self) -> None:
        def places() -> list[tuple[float, float]]:
            return [(box["left"], box["width"]) for box in self.boxes("#filters button")]

        self.visit_own_shop(0)
        before = places()
        self.open("ledger")
        self.push("#detail [data-action=pause]")
        self.wait_for_text("#filters button", "paused 1")
        self.assertEqual(places(), before)


if __name__ == "__main__":
    unittest.main()
