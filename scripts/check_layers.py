"""Fails on an import in the core crate that runs up the layers, or in a circle between two modules."""

import graphlib
import re
import sys
from collections.abc import Iterator
from pathlib import Path

SOURCE = Path(__file__).parent.parent / "agent-core/src"
# From the top, as in docs/architecture.md. The last row is plain data, whose types may hold each other.
LAYERS = [
    ["macro_support"],
    ["workflow", "chat"],
    ["agent", "history", "testing"],
    ["providers"],
    ["layers"],
    ["hook", "run"],
    ["tool", "context", "output", "preview", "decode"],
    ["model", "embedding", "message", "schema", "usage", "error", "id", "text", "walk"],
]
# What the macros call is on top, except for these files, which the builders are written with.
SUPPORT = {
    **dict.fromkeys(["listing", "provides", "names", "message", "constants"], "agent"),
    **dict.fromkeys(["returns", "fields"], "workflow"),
}
HEIGHT = {module: -row for row, modules in enumerate(LAYERS) for module in modules}


def paths(text: str, start: int) -> tuple[list[list[str]], int]:
    """The paths of the use tree at `start`, and where it ends."""
    if text[start] != "{":
        name = re.compile(r"\w+|\*").match(text, start)
        if name is None:
            return [[]], start
        if not text.startswith("::", name.end()):
            return [[name[0]]], name.end()
        rests, end = paths(text, name.end() + 2)
        return [[name[0], *rest] for rest in rests], end
    found: list[list[str]] = []
    at = start + 1
    while (item := re.compile(r"[\s,]*(as \w+)?[\s,]*").match(text, at)) and text[item.end()] != "}":
        more, at = paths(text, item.end())
        found += more
    return found, text.index("}", at) + 1


def named(text: str, prefix: str) -> Iterator[list[str]]:
    for match in re.finditer(prefix, text):
        yield from paths(text, match.end())[0]


def code(file: Path) -> str:
    """The file without its comments and its tests."""
    return re.sub(r"//.*", "", file.read_text().split("#[cfg(test)]\nmod ")[0])


def module_of(file: Path) -> str:
    module = file.relative_to(SOURCE).parts[0].removesuffix(".rs")
    return SUPPORT.get(file.stem, module) if module == "macro_support" else module


def main() -> None:
    files = [file for file in SOURCE.rglob("*.rs") if module_of(file) != "lib"]
    # A name belongs to the module that defines it, whichever one it is exported through.
    exports = {path[-1]: path for path in named(code(SOURCE / "lib.rs"), r"pub use ")}
    moved = {(module_of(file), path[-1]): path for file in files for path in named(code(file), r"pub use crate::")}
    support = {path[-1]: path[0] for path in named(code(SOURCE / "macro_support/mod.rs"), r"use self::")}

    def owner(path: list[str]) -> str:
        path = path if path[0] in HEIGHT else exports.get(path[0], path)
        module = path[0]
        if module == "__private":
            module = SUPPORT.get(support.get(path[1], path[1]), "macro_support")
        return owner(moved[module, path[1]]) if path[1:] and (module, path[1]) in moved else module

    faults = []
    imports: dict[str, set[str]] = {}
    for file in files:
        module = module_of(file)
        siblings = named(code(file), "use super::") if file.parent.name == "macro_support" else []
        absolute = named(code(file), r"(?<!pub use )(?<!\$)\bcrate::")
        for path in [*absolute, *(["__private", *path] for path in siblings)]:
            used = owner(path)
            if used == module or used not in HEIGHT:
                continue
            if HEIGHT[used] > HEIGHT[module]:
                faults.append(f"{file.relative_to(SOURCE)} imports {'::'.join(path)} from `{used}`, a layer above")
            # A context makes a tool's errors, so the two count as one.
            elif used not in LAYERS[-1] and module != "context":
                imports.setdefault(module, set()).add(used)
    if faults:
        sys.exit("\n".join(faults))
    graphlib.TopologicalSorter(imports).prepare()


if __name__ == "__main__":
    main()
