"""Fails on a Markdown page with a broken link, or with a line of Rust that only rustdoc would hide."""

import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

CODE = re.compile(r"```(\w*).*?```", re.DOTALL)


def faults(page: Path) -> Iterator[str]:
    text = page.read_text()
    for block in CODE.finditer(text):
        if block[1] == "rust":
            yield from (f"hidden line `{line}`" for line in re.findall(r"^ *#(?: .*)?$", block[0], re.MULTILINE))
    for file, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", CODE.sub("", text)):
        target = page.parent / file if file else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            yield f"broken link to {file}#{anchor}"


def anchors(page: Path) -> set[str]:
    headings = re.findall(r"^#+ (.*)$", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def main() -> None:
    pages = subprocess.check_output(["git", "ls-files", "*.md"], text=True).split()
    found = [f"{page}: {fault}" for page in pages for fault in faults(Path(page))]
    sys.exit("\n".join(found) or None)


if __name__ == "__main__":
    main()
