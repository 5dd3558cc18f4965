#!/usr/bin/env python3
"""Measures isolates against its peers and its targets, and prints the results as Markdown.

Progress goes to standard error. The exit status is 1 if a program of ours fails to compile or
to run; a missed target is reported in the tables only.
"""

import json
import signal
import sys
from typing import Callable

from runner import (
    cluster, comparison, compile_time, dart_model, entity_memory, everyday, features, flow, growth,
    interfaces, observatory, remote, responsiveness, savina, scaling, service, testing, wire,
)
from runner.options import Options, parse_options
from runner.process import Failure, usable_cpus
from runner.report import Section, progress

SECTIONS: dict[str, Callable[[Options], Section]] = {
    "peers": comparison.measure,
    "everyday": everyday.measure,
    "requests": everyday.measure_requests,
    "responsiveness": responsiveness.measure,
    "states": features.STATES,
    "streams": features.STREAMS,
    "remote_streams": features.REMOTE_STREAMS,
    "topics": features.TOPICS,
    "context": features.CONTEXT,
    "entities": features.ENTITIES,
    "stores": features.STORES,
    "entity_memory": entity_memory.measure,
    "savina": savina.measure,
    "dart": dart_model.measure,
    "flow": flow.measure,
    "service": service.measure,
    "scaling": scaling.measure,
    "interfaces": interfaces.measure,
    "growth": growth.measure,
    "sizes": growth.measure_sizes,
    "latency": growth.measure_latency,
    "testing": testing.measure,
    "explored_cluster": features.explored_cluster,
    "sockets": features.SOCKETS,
    "wire": wire.measure,
    "remote": remote.measure,
    "cluster": cluster.measure,
    "observatory": observatory.measure,
    "compile": compile_time.measure,
}


def run_sections(options: Options) -> None:
    results = {}
    print(f"Measured on {len(usable_cpus())} cores.\n")

    for name in options.sections:
        section = SECTIONS[name](options)
        print(section.markdown(), flush=True)

        # Written after every section, so that a later failure loses nothing.
        results[name] = section.data
        if options.json:
            document = {"cores": len(usable_cpus()), "runs": options.runs, "scale": options.scale,
                        "sections": results}
            options.json.write_text(json.dumps(document, indent=2) + "\n")


def main() -> int:
    options = parse_options(__doc__, list(SECTIONS))
    signal.signal(signal.SIGTERM, signal.default_int_handler)

    try:
        run_sections(options)
    except (Failure, OSError) as failure:
        progress(f"error: {failure}")
        return 1
    except KeyboardInterrupt:
        return 130

    return 0


if __name__ == "__main__":
    sys.exit(main())
