"""The section on samples/kv_service, beside the same service on bare Beast with mutexes."""

import contextlib
import json
import os
import resource
import socket
import statistics
import subprocess
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPException, HTTPResponse
from pathlib import Path
from typing import Iterator

from . import paths, process, targets
from .options import Options
from .process import Failure
from .report import Section, figure, progress, times, verdict

OURS, BASELINE = "kv_service", "kv_beast"
PROGRAMS = [OURS, BASELINE]

HOST = "127.0.0.1"
KEYS = 1000
CLIENTS = 64
CAPACITY = 500

Result = dict[str, float]


@dataclass(frozen=True)
class Server:
    pid: int
    port: int

    def peak_megabytes(self) -> float:
        status = Path(f"/proc/{self.pid}/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) / 1024

    def cpu_seconds(self) -> float:
        fields = Path(f"/proc/{self.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def measure(options: Options) -> Section:
    _allow_descriptors(targets.SERVICE_CONNECTIONS + 100)
    rows: list[list[str]] = []
    data: list[dict[str, object]] = []

    for threads in options.threads:
        runs: dict[str, list[Result]] = {name: [] for name in PROGRAMS}
        for name in PROGRAMS * options.runs:
            runs[name].append(_throughput(name, threads, options))
        rows += _throughput_rows(threads, runs)
        data.append({"workload": "throughput", "threads": threads, "results": runs})

    held = {name: _hold(name, options) for name in PROGRAMS}
    flooded = {name: _overload(name, options) for name in PROGRAMS}
    data += [{"workload": "hold", "results": held}, {"workload": "overload", "results": flooded}]

    return Section(
        title="HTTP service",
        caption=f"wrk on the same machine, with one thread and {CLIENTS} connections: nine reads "
                f"to one write of 100 bytes. Medians of interleaved runs ({options.runs} each); "
                "the rows on connections and memory are from one run. The ratio is ours over "
                "Beast's.",
        header=["Figure", "isolates", "Beast", "Ratio", "Target", "Met"],
        rows=rows + _hold_rows(held) + _overload_rows(flooded),
        data=data,
    )


def _allow_descriptors(count: int) -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if hard < count:
        raise Failure(f"the service section needs {count} open files; `ulimit -Hn` is {hard}")
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, count), hard))


@contextlib.contextmanager
def _serve(name: str, options: Options, *arguments: str) -> Iterator[Server]:
    """Starts the program of that name that lies beside ours, and stores every key."""
    command = [str(options.program.with_name(name)), *arguments]

    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as child:
        try:
            assert child.stdout
            port = child.stdout.readline().rpartition(":")[2].strip()
            if not port.isdecimal():
                raise Failure(f"{name} did not start")

            with contextlib.closing(HTTPConnection(HOST, int(port), options.timeout)) as client:
                for key in range(KEYS):
                    client.request("PUT", f"/keys/{key}", b"x" * 100)
                    client.getresponse().read()

            yield Server(child.pid, int(port))
        except HTTPException as error:
            raise Failure(f"{name}: {error!r}") from error
        finally:
            child.kill()


def _wrk(server: Server, clients: int, options: Options) -> Result:
    seconds = max(1, round(2 * options.scale))
    output = process.run(
        ["wrk", "-t1", f"-c{clients}", f"-d{seconds}s", "-s", paths.BENCH / "kv_load.lua",
         f"http://{HOST}:{server.port}"],
        seconds + options.timeout,
    )
    result: Result = json.loads(output.splitlines()[-1])
    return result


def _throughput(name: str, threads: int, options: Options) -> Result:
    with _serve(name, options, "--threads", str(threads)) as server:
        before = server.cpu_seconds()
        result = _wrk(server, CLIENTS, options)
        used = server.cpu_seconds() - before

    if result["refused"] or result["errors"] or not result["requests"]:
        raise Failure(f"{name} did not answer every request: {result}")

    result["rate"] = result["requests"] / result["seconds"]
    result["cpu_us"] = used * 1e6 / result["requests"]
    progress(f"{name}, threads {threads}: {figure(result['rate'])} requests/s")
    return result


def _hold(name: str, options: Options) -> Result:
    """Opens all the connections, and then has a request answered on each."""
    progress(f"{name}: holding connections")

    with _serve(name, options) as server, contextlib.ExitStack() as stack:
        clients = [
            stack.enter_context(socket.create_connection((HOST, server.port), options.timeout))
            for _ in range(targets.SERVICE_CONNECTIONS)
        ]
        for client in clients:
            client.sendall(b"GET /keys/0 HTTP/1.1\r\nHost: bench\r\n\r\n")

        answered = 0
        for client in clients:
            with HTTPResponse(client) as response:
                response.begin()
                answered += response.status == 200 and not response.will_close

        megabytes = server.peak_megabytes()

    return {"answered": answered, "megabytes": megabytes}


def _overload(name: str, options: Options) -> Result:
    progress(f"{name}: overload")

    with _serve(name, options, "--connections", str(CAPACITY)) as server:
        _wrk(server, CAPACITY, options)
        at_capacity = server.peak_megabytes()
        flood = _wrk(server, 10 * CAPACITY, options)
        beyond = server.peak_megabytes()

    return {
        "at_capacity": at_capacity,
        "beyond": beyond,
        "growth": beyond / at_capacity,
        "served": (flood["requests"] - flood["refused"]) / flood["seconds"],
        "refused": flood["refused"] / flood["seconds"],
    }


def _row(label: str, results: dict[str, Result], key: str, target: str = "-",
         met: bool | None = None) -> list[str]:
    ours, theirs = results[OURS][key], results[BASELINE][key]
    return [label, figure(ours), figure(theirs), times(ours / theirs) if theirs else "-", target,
            "-" if met is None else verdict(met)]


def _throughput_rows(threads: int, runs: dict[str, list[Result]]) -> list[list[str]]:
    medians = {
        name: {key: statistics.median(run[key] for run in results) for key in results[0]}
        for name, results in runs.items()
    }
    ours, theirs = medians[OURS], medians[BASELINE]
    least = targets.MIN_SERVICE_RATE_RATIO

    return [
        _row(f"threads {threads}: requests/s", medians, "rate", f"at least {times(least)}",
             ours["rate"] >= least * theirs["rate"]),
        _row(f"threads {threads}: 99th percentile, µs", medians, "p99_us", f"at most {times(1)}",
             ours["p99_us"] <= theirs["p99_us"]),
        _row(f"threads {threads}: CPU per request, µs", medians, "cpu_us"),
    ]


def _hold_rows(held: dict[str, Result]) -> list[list[str]]:
    count = targets.SERVICE_CONNECTIONS
    return [
        _row("connections held and answered", held, "answered", f"{count:,}",
             held[OURS]["answered"] == count),
        _row("peak MiB with those", held, "megabytes"),
    ]


def _overload_rows(flooded: dict[str, Result]) -> list[list[str]]:
    most = targets.MAX_MEMORY_GROWTH_UNDER_OVERLOAD
    return [
        _row(f"peak MiB at its limit of {CAPACITY} clients", flooded, "at_capacity"),
        _row("peak MiB at ten times as many", flooded, "beyond",
             f"at most {times(most)} the row above", flooded[OURS]["growth"] <= most),
        _row("200s a second meanwhile", flooded, "served"),
        _row("503s a second meanwhile", flooded, "refused"),
    ]
