"""Reads C++ objects, as the Itanium ABI lays them out."""

import functools
import importlib
import itertools
from collections.abc import Iterator
from typing import Any, Optional

# The module exists only inside gdb, and has no type stubs there.
gdb: Any = importlib.import_module("gdb")
Value = Any
Type = Any

DETAIL = "isolates::detail::"


def word_size() -> int:
    return int(gdb.lookup_type("long").sizeof)


def word(address: int, index: int = 0) -> int:
    """Reads `((long*) address)[index]`."""
    return int(gdb.Value(address).cast(gdb.lookup_type("long").pointer())[index])


@functools.lru_cache(maxsize=None)
def detail_type(name: str) -> Type:
    return gdb.lookup_type(DETAIL + name)


def object_at(address: int, name: str) -> Value:
    """As an array of one, so that gdb does not look for its dynamic type, and warn if it fails."""
    return gdb.Value(address).cast(detail_type(name).array(0).pointer()).dereference()[0]


def pointer_in(holder: Value) -> int:
    """What a smart pointer, an atomic pointer or a queue of one word points to."""
    return word(int(holder.address))


def load(atomic: Value) -> Value:
    plain = atomic.type.strip_typedefs().template_argument(0)
    return atomic.address.reinterpret_cast(plain.pointer()).dereference()


def enumerator(value: Value) -> str:
    return str(value).rpartition("::")[2]


def text_of(string: Value) -> str:
    """Clang leaves libstdc++'s string out of the debug information, so this knows its layout."""
    if "__cxx11" not in str(string.type.strip_typedefs()):
        return str(string).strip('"')
    start, length = word(int(string.address)), word(int(string.address), 1)
    data = bytes(gdb.selected_inferior().read_memory(start, max(0, min(length, 200))))
    text = data.decode(errors="backslashreplace")
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


@functools.lru_cache(maxsize=None)
def name_of(type_info: int) -> str:
    mangled = gdb.Value(word(type_info, 1)).cast(gdb.lookup_type("char").pointer()).string()
    name = str(gdb.execute(f"demangle -l c++ _ZTS{mangled.lstrip('*')}", to_string=True))
    return name.strip().removeprefix("typeinfo name for ").replace("(anonymous namespace)::", "")


def type_info_of(address: int) -> int:
    return word(word(address), -1)


def class_of(address: int) -> str:
    """The most derived class of a polymorphic object."""
    return name_of(type_info_of(address))


@functools.lru_cache(maxsize=None)
def offsets_in(type_info: int) -> dict[str, int]:
    """Where a class has itself, and each of its bases."""
    kind = class_of(type_info)
    bases = []
    if kind.endswith("__si_class_type_info"):
        bases = [(word(type_info, 2), 0)]
    elif kind.endswith("__vmi_class_type_info"):
        counts = type_info + 2 * word_size()
        count = int(gdb.Value(counts).cast(gdb.lookup_type("int").pointer())[1])
        bases = [(word(counts + 8, 2 * i), word(counts + 8, 2 * i + 1) >> 8) for i in range(count)]

    inherited = {name: start + at for base, start in bases for name, at in offsets_in(base).items()}
    return {**inherited, name_of(type_info): 0}


def dynamic_cast(address: int, name: str) -> Optional[Value]:
    """gdb's own fails where the debug information spells a template unlike its symbol."""
    offset = offsets_in(type_info_of(address)).get(DETAIL + name)
    return None if offset is None else object_at(address + word(word(address), -2) + offset, name)


def first_argument(template: str) -> str:
    """Gives `a<b, c>` for `t<a<b, c>, d>`."""
    arguments = template[template.index("<") + 1:]
    depths = itertools.accumulate((c in "<(") - (c in ">)") for c in arguments)
    end = next(i for i, depth in enumerate(depths)
               if depth < 0 or (depth == 0 and arguments[i] == ","))
    return arguments[:end].strip()


def chain(first: int, link_offset: int, end: int = 0) -> Iterator[int]:
    """Follows a linked list. One that is broken, or is being changed, can't make it loop."""
    seen = {0, end}
    while first not in seen:
        seen.add(first)
        yield first
        first = word(first + link_offset)


def offset_of(name: str, member: str) -> int:
    return int(detail_type(name)[member].bitpos) // 8


def elements(intrusive_list: Value, element: str) -> Iterator[int]:
    """The addresses in a boost::intrusive::list of a class that derives from its hook."""
    hook = next(each.bitpos // 8 for each in detail_type(element).fields()
                if each.is_base_class and "list_base_hook" in str(each.type.strip_typedefs()))
    root = int(intrusive_list.address) + intrusive_list.type.sizeof - 2 * word_size()
    return (node - hook for node in chain(word(root), 0, root))


def forget() -> None:
    """Addresses and types mean something else in the next program."""
    detail_type.cache_clear()
    name_of.cache_clear()
    offsets_in.cache_clear()


gdb.events.new_objfile.connect(lambda _: forget())
