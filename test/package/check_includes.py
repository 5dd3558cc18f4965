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
DECLARED = re.compile(r"(?:\b(?!return\b)\w+|[>&*]) (\w+)(?=[(;{,]| [{=:]| final)")
AT_NAMESPACE_SCOPE = re.compile(r"^[\w[].*? (\w+)(?=[(;{]| [{=:]| final)", re.MULTILINE)
PRIVATE_PART = re.compile(r"(?ms)^namespace [\w:]*detail\b.*?^\}  // namespace")
UNQUALIFIED = re.compile(r"(?<![\w.>:/])(?!detail\b)(\w+_\w+|[a-z]+(?=[({<]|::))")
ON_PUBLIC_API = [f"isolates/actors/{each}/" for each in ("streams", "patterns", "entities")]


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


def code_of(names: list[str]) -> str:
    return re.sub(r'//.*|"(?:[^"\\\n]|\\.)*"', "", "".join(FILES[name] for name in names))


def private_uses(folder: str) -> Iterator[str]:
    """Finds includes of the other folders' private headers, and uses of their private names."""
    own = [name for name in FILES if name.startswith(folder)]
    others = "".join(text for name, text in FILES.items() if name not in own)
    namespaces = set(re.findall(r"^namespace [\w:]*detail::(\w+)", code_of(own), re.MULTILINE))
    declared = set(DECLARED.findall(code_of(own))) | namespaces

    # A name without a qualifier is found too, if the folder's namespace is in `isolates::detail`.
    private = set(AT_NAMESPACE_SCOPE.findall("".join(PRIVATE_PART.findall(others))))
    private -= set(AT_NAMESPACE_SCOPE.findall(PRIVATE_PART.sub("", others)))
    private.add("access")  # Boost.Serialization has a public one.
    for name in own:
        for included in INCLUDE.findall(FILES[name]):
            if "/detail/" in included and not included.startswith(folder):
                yield f"{name} includes {included}, which is private"

        code = code_of([name])
        if '#include "' in FILES[name] or re.search(r"using namespace [\w:]*detail;", code):
            yield f"{name} has an include in quotes or a using directive, which hides what it uses"

        used = set(re.findall(r"\bdetail::(\w+)", code))
        if namespaces:
            used |= private & set(UNQUALIFIED.findall(code))

        # The folder's own name excuses nothing where the full name is that of the library's.
        foreign = set(re.findall(r"\bisolates::detail::(\w+)", code)) - namespaces
        for each in (used - declared) | foreign:
            yield f"{name} uses {each}, which is private to another folder"


def main() -> int:
    public = [name for name in FILES if not re.search(r"/detail/|/src[/.]", name)]
    faults = {*upward_includes(), *(each for name in public for each in cycles(name, [], set()))}
    faults.update(each for folder in ON_PUBLIC_API for each in private_uses(folder))
    for fault in sorted(faults):
        print(fault, file=sys.stderr)
    return 1 if faults or not public else 0


if __name__ == "__main__":
    sys.exit(main())
