"""Has promtool check the metrics and a real Prometheus scrape them, and reads a trace."""

import json
import re
import subprocess
import tempfile
import unittest
import urllib.error
import urllib.parse
from pathlib import Path
from typing import Any

from shop import AWKWARD_NAME_SHOWN, fetch, running_shop, until

MANUAL = Path(__file__).resolve().parents[2] / "docs" / "observing.md"


class Prometheus:
    """Scrapes one observatory, and listens on a free port of the loopback."""

    def __init__(self, page: str, folder: Path) -> None:
        address = urllib.parse.urlsplit(page)
        job = {
            "job_name": "shop",
            "scrape_interval": "500ms",
            "authorization": {"credentials": address.query.removeprefix("token=")},
            "static_configs": [{"targets": [address.netloc]}],
        }
        (folder / "config.yml").write_text(json.dumps({"scrape_configs": [job]}))
        self.log = folder / "log"
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                ["timeout", "170", "prometheus", "--config.file=config.yml",
                 "--storage.tsdb.path=data", "--web.listen-address=127.0.0.1:0"],
                cwd=folder, stderr=log)

    def stop(self) -> None:
        self.process.terminate()
        self.process.wait()

    def query(self, expression: str) -> list[Any]:
        """The series that match; none while it is starting."""
        listening = re.search(r'msg="Listening on".* address=(\S+)', self.log.read_text())
        if not listening:
            return []
        parameters = urllib.parse.urlencode({"query": expression})
        try:
            answer = json.loads(fetch(f"http://{listening[1]}/api/v1/query?{parameters}"))
        except urllib.error.HTTPError as failure:
            if failure.code != 503:
                raise
            return []
        return list(answer["data"]["result"])


class Formats(unittest.TestCase):
    page: str

    @classmethod
    def setUpClass(cls) -> None:
        cls.page = cls.enterClassContext(running_shop(customers=1000))

    def get(self, path: str, parameters: str = "") -> bytes:
        return fetch(self.page.replace("/?", f"{path}?{parameters}&"))

    def test_promtool_has_no_complaint(self) -> None:
        checked = subprocess.run(["promtool", "check", "metrics"], input=self.get("/metrics"),
                                 capture_output=True, check=False)
        self.assertEqual((checked.returncode, checked.stdout + checked.stderr), (0, b""))

    def test_the_manual_lists_every_metric(self) -> None:
        served = re.findall(r"^# TYPE (\w+)", self.get("/metrics").decode(), re.MULTILINE)
        listed = re.findall(r"^\| `(isolates_\w+)`", MANUAL.read_text("utf-8"), re.MULTILINE)
        self.assertTrue(served)
        self.assertCountEqual(listed, served)

    def test_prometheus_scrapes_it(self) -> None:
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        prometheus = Prometheus(self.page, folder)
        self.addCleanup(prometheus.stop)

        until(lambda: prometheus.query("sum(isolates_live) > 1000"))
        until(lambda: prometheus.query("rate(isolates_handled_messages_total[1m]) > 0"))
        until(lambda: prometheus.query('isolates_isolate_busy_seconds_total{name="printer"} > 0'))

        customers = until(lambda: prometheus.query('isolates_isolate_pauses{actor="customer"}'))
        self.assertEqual({each["metric"]["name"] for each in customers}, {AWKWARD_NAME_SHOWN})

    def test_a_trace_has_slices_and_arrows(self) -> None:
        def record() -> Any:
            events = json.loads(self.get("/trace", "seconds=0.3"))["traceEvents"]
            return events if any(each["name"] == "reply bool" for each in events) else None

        events = until(record)
        starts = {each["id"]: each["ts"] for each in events if each["ph"] == "s"}
        ends = {each["id"]: each["ts"] for each in events if each["ph"] == "f"}
        self.assertEqual(starts.keys(), ends.keys())
        self.assertTrue(all(starts[arrow] < ends[arrow] for arrow in starts))

        tracks = {each["tid"] for each in events if each["name"] == "thread_name"}
        self.assertLessEqual({each["tid"] for each in events if each["ph"] == "X"}, tracks)


if __name__ == "__main__":
    unittest.main()
