"""Checks the order of the library's includes, which compiling one file can't show.

Header-only, a header ends by including its .ipp file. If that leads back to a header whose
declarations have not been read yet, the build fails, but only for programs that include that one
first. The core must include nothing of the layers above it. And some folders must use the public
API only.
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
FILES = {
    str(path.relative_to(root)): path.read_text(encoding="utf-8")
    for root in ROOT.glob("*/include")
    for path in root.rglob("*.?pp")
}
INCLUDE = re.compile(r"^#include <(isolates/.*)>", re.MULTILINE)
ON_PUBLIC_API = ("isolates/actors/streams/", "isolates/actors/patterns/")


def cycles(name: str, unread: list[str], seen: set[str]) -> Iterator[str]:
    """Follows the includes of `name` as the preprocessor does. `unread` waits for `name`."""
    seen.add(name)
    body = FILES[name].find("\nnamespace ")
    for found in INCLUDE.finditer(FILES[name]):
        waiting = [*unread, name] if found.start() < body else unread
        if found[1] in waiting:
            yield f"a cycle of includes: {' -> '.join([*waiting, found[1]])}"
        elif found[1] not in seen:
            yield from cycles(found[1], waiting, seen)


def upward_includes() -> Iterator[str]:
    for name, text in FILES.items():
        for included in INCLUDE.findall(text):
            is_above = included.startswith("isolates/actors/") and "/core/" not in included
            if name.startswith("isolates/actors/core/") and is_above:
                yield f"{name} includes {included}, which is above the core"


def private_uses(folder: str) -> Iterator[str]:
    """The folder's own private names must be in a namespace such as `isolates::streams::detail`.

    Inside `isolates::detail` it could use any private name of the library without a qualifier.
    """
    own = {name: re.sub(r"//.*", "", FILES[name]) for name in FILES if name.startswith(folder)}
    unqualified = set(re.findall(r"(?<![\w:])\w+", "".join(own.values())))
    for name, text in own.items():
        for included in INCLUDE.findall(text):
            if "/detail/" in included and not included.startswith(folder):
                yield f"{name} includes {included}, which is private"
        if re.search(r"\bisolates::detail\b|\bnamespace isolates \{\s*namespace detail\b", text):
            yield f"{name} names isolates::detail, which is private"
        for used in re.findall(r"(?<![\w:])detail::(\w+)", text):
            if used not in unqualified:
                yield f"{name} uses detail::{used}, which is not its folder's"


def main() -> int:
    public = [name for name in FILES if not re.search(r"/detail/|/src[/.]", name)]
    faults = {*upward_includes(), *(each for name in public for each in cycles(name, [], set()))}
    faults.update(each for folder in ON_PUBLIC_API for each in private_uses(folder))
    for fault in sorted(faults):
        print(fault, file=sys.stderr)
    return 1 if faults or not public else 0


if __name__ == "__main__":
    sys.exit(main())
