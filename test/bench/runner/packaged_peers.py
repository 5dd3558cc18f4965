"""Builds the programs for the peers that packages provide."""

import shutil
from pathlib import Path
from typing import Callable

from . import paths, process
from .process import Command, Failure
from .programs import Program, executable
from .report import progress

SOURCES = paths.BENCH / "peers"
BUILD_TIMEOUT = 600


class Missing(Exception):
    """A peer's package is not installed."""


def _build(output: Path, inputs: list[Path], command: Command) -> None:
    """Runs the command, unless its output is newer than its inputs and this recipe."""
    newest_input = max(path.stat().st_mtime for path in [*inputs, Path(__file__)])
    if output.exists() and output.stat().st_mtime >= newest_input:
        return

    progress(f"building {output.relative_to(paths.ROOT)}")
    output.parent.mkdir(parents=True, exist_ok=True)
    output.unlink(missing_ok=True)
    process.run(command, BUILD_TIMEOUT)


def _find_tool(name: str, package: str) -> Path:
    location = shutil.which(name)
    if location is None:
        raise Missing(f"{name} is not on PATH (conda-forge: {package})")
    return Path(location)


def _caf017(name: str = "caf017") -> Program:
    probe = ["-E", "-x", "c++", "-include", "caf/config.hpp", "/dev/null"]
    try:
        process.run([*process.compiler(), *probe], BUILD_TIMEOUT)
    except Failure:
        raise Missing("the compiler does not find CAF's headers (Debian: libcaf-dev)") from None

    source = SOURCES / f"{name}.cpp"
    output = paths.PEER_BUILD / name
    flags = ["-std=c++17", "-O2", "-DNDEBUG", "-pthread"]
    libraries = ["-lcaf_io", "-lcaf_core"]

    _build(output, [source, paths.BENCH / "bench.hpp", *paths.BENCH.glob("savina/*.hpp")],
           [*process.compiler(), *flags, source, "-o", output, *libraries])
    return executable("caf017", output)


def _erlang() -> Program:
    erl = _find_tool("erl", "erlang")
    erlc = _find_tool("erlc", "erlang")
    source = SOURCES / "peer_bench.erl"

    _build(paths.PEER_BUILD / "peer_bench.beam", [source, erlc],
           [erlc, "-o", paths.PEER_BUILD, source])

    def launcher(threads: int) -> Command:
        return [erl, "-noshell", "+S", f"{threads}:{threads}", "+P", "4194304",
                "-env", "ERL_CRASH_DUMP_SECONDS", "0",
                "-pa", paths.PEER_BUILD, "-run", "peer_bench", "main"]

    return Program("erlang", launcher)


def _dart() -> Program:
    dart = _find_tool("dart", "dart-sdk")
    source = SOURCES / "peer_bench.dart"
    output = paths.PEER_BUILD / "dart"

    _build(output, [source, dart],
           [dart, "--suppress-analytics", "compile", "exe", source, "-o", output])
    return executable("dart", output)


Builders = dict[str, Callable[[], Program]]

BUILDERS: Builders = {
    "caf017": _caf017,
    "erlang": _erlang,
    "dart": _dart,
}

SAVINA_BUILDERS: Builders = {"caf017": lambda: _caf017("savina_caf")}
REQUEST_BUILDERS: Builders = {"caf017": lambda: _caf017("requests_caf")}
