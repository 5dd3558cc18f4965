#!/usr/bin/env python3
"""Embeds the observatory's page in a header, so that the library needs no build step.

Run it after changing a file of this folder. With --check, it only fails if the header is stale.

The page is served as one document, because a browser would ask for other files without the token.
So the modules are joined into one script, without their `import` and `export`. They may import
only by name and without cycles, and no two may declare the same name.
"""

import argparse
import base64
import hashlib
import re
import sys
from collections import Counter
from graphlib import TopologicalSorter
from pathlib import Path

FOLDER = Path(__file__).resolve().parent
HEADER = FOLDER.parent / "include/isolates/transport/observatory/detail/page.hpp"

STYLE_TAG = '<link rel="stylesheet" href="style.css">'
SCRIPT_TAG = '<script type="module" src="main.js"></script>'
IMPORT = re.compile(r'^import \{\s*(?:\w+,?\s*)+\} from "\./(\w+\.js)";\n', re.MULTILINE)
EXPORT = re.compile(r"^export (?=const|let|class|function|async)", re.MULTILINE)
DECLARATION = re.compile(r"^(?:const|let|class|(?:async )?function) (\w+)", re.MULTILINE)
TYPE_COMMENT = re.compile(r"^ */\*\*(?:(?!\*/).)*\*/\n", re.MULTILINE | re.DOTALL)

TEMPLATE = """\
// Generated from transport/observatory_page by its embed.py. Change those files, and not this one.
// clang-format off
#pragma once

#include <string_view>

namespace isolates::detail::observing {{

/// The part of a Content-Security-Policy that allows the page's style and script, and no others.
inline constexpr std::string_view page_sources =
    "style-src '{style_hash}'; "
    "script-src '{script_hash}'";

/// The document, in parts, since compilers limit the length of a literal.
inline constexpr std::string_view page_parts[] = {{
{parts}
}};

}}  // namespace isolates::detail::observing
"""


def read(name: str) -> str:
    return (FOLDER / name).read_text(encoding="utf-8")


def joined_modules() -> list[str]:
    """The text of each module, after those that it imports."""
    imports = {path.name: IMPORT.findall(read(path.name)) for path in sorted(FOLDER.glob("*.js"))}
    modules = [
        TYPE_COMMENT.sub("", EXPORT.sub("", IMPORT.sub("", read(name))))
        for name in TopologicalSorter(imports).static_order()
    ]

    script = "".join(modules)
    if left := re.search(r"^(import|export)\b.*|</script|<!--", script, re.MULTILINE):
        sys.exit(f"this can't be embedded: {left[0]}")
    if twice := [name for name, n in Counter(DECLARATION.findall(script)).items() if n > 1]:
        sys.exit(f"more than one module declares {', '.join(twice)}")
    return modules


def hash_of(text: str) -> str:
    return "sha256-" + base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()


def header() -> str:
    head, rest = read("index.html").split(STYLE_TAG)
    body, tail = rest.split(SCRIPT_TAG)
    style = read("style.css")
    modules = joined_modules()

    parts = [f"{head}<style>", style, f'</style>{body}<script type="module">', *modules,
             f"</script>{tail}"]
    return TEMPLATE.format(
        style_hash=hash_of(style),
        script_hash=hash_of("".join(modules)),
        parts="\n".join(f'R"page({part})page",' for part in parts))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true")
    if not parser.parse_args().check:
        HEADER.write_text(header(), encoding="utf-8")
    elif HEADER.read_text(encoding="utf-8") != header():
        sys.exit(f"{HEADER} is stale; run {__file__}")


if __name__ == "__main__":
    main()
