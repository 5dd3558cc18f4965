"""Where things are in the checkout."""

from pathlib import Path

BENCH = Path(__file__).resolve().parents[1]
ROOT = BENCH.parents[1]

OUR_PROGRAM = ROOT / "build" / "release" / "bin" / "isolates-bench"
PEER_BUILD = ROOT / "build" / "peers"
