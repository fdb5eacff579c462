"""Guards what programs are written against: every line of `stored/api.txt` must still be true.

It reads the pages that `cargo doc --workspace --no-deps` wrote, and the C header. Additions pass, and
`--update` records them. A line that is gone is a break, which only a new major version may record.
"""

import html
import os
import re
import sys
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

ROOT = Path(__file__).parent.parent
STORED = ROOT / "tests/stored/api.txt"
PAGES = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target")) / "doc"
HEADER = ROOT / "hal/c/kinray.h"


def plain(markup: str) -> str:
    text = html.unescape(re.sub(r"<summary.*?</summary>|<[^>]*>", "", markup.replace("<div", " <div")))
    return re.sub(r"(?<=[(<]) |,? (?=\))", "", " ".join(text.split())).rstrip(",")


def facts(page: str) -> Iterator[str]:
    """An item's declaration, its own methods and constants, and the traits that it has."""
    for declaration in re.findall(r'<pre class="rust item-decl">(.*?)</pre>', page, re.DOTALL):
        # What may grow is held line by line, and all else as a whole.
        grows = "non_exhaustive" in declaration or "private fields" in declaration
        yield from map(plain, declaration.splitlines() if grows else [declaration])
    for name, part in re.findall(r'<h2 id="([\w-]+)(.*?)(?=<h2 id=|$)', page, re.DOTALL):
        if name == "implementations":
            yield from map(plain, re.findall(r'<h4 class="code-header">(.*?)</h4>', part, re.DOTALL))
        elif name in ("trait-implementations", "synthetic-implementations"):
            headers = map(plain, re.findall(r'<h3 class="code-header">(.*?)</h3>', part, re.DOTALL))
            traits = (re.match(r"impl(?:<.*?>)? ([A-Z][^ ]*(?:, [^ ]*)*) for ", header) for header in headers)
            names = (found[1] for found in traits if found and found[1] != "StructuralPartialEq")
            yield from (f"impl {own}" for own in names if name[0] == "t" or own in ("Send", "Sync"))


def listed_pages(folder: Path) -> Iterator[Path]:
    """Those of the latest build: rustdoc leaves the pages of removed items behind."""
    links = re.findall(r'<li><a href="([^"#]+\.html)">', (folder / "all.html").read_text(encoding="utf-8"))
    return (folder / link for link in links)


def present() -> set[tuple[str, str]]:
    found: set[tuple[str, str]] = set()
    for page in (page for folder in PAGES.glob("kinray*") for page in listed_pages(folder)):
        item = "::".join([*page.relative_to(PAGES).parent.parts, page.stem.split(".")[1]])
        found |= {(item, fact) for fact in facts(page.read_text(encoding="utf-8")) if len(fact) > 1}
    code = re.sub(r"/\*.*?\*/|//.*?$", "", HEADER.read_text(encoding="utf-8"), flags=re.DOTALL | re.MULTILINE)
    declarations = re.findall(r"^#define .*?$|^\w[^;{]*(?:\{[^}#]*\}[^;]*)?;", code, re.DOTALL | re.MULTILINE)
    return found | {(HEADER.name, " ".join(declaration.split())) for declaration in declarations}


def stored() -> set[tuple[str, str]]:
    blocks = (block.split("\n  ") for block in re.split(r"\n(?! )", STORED.read_text(encoding="utf-8")))
    return {(item, fact) for item, *lines in blocks for line in lines for fact in line.split(" | ")}


def main() -> None:
    now = present()
    if sys.argv[1:] == ["--update"]:
        lines = []
        for item, group in groupby(sorted(now), key=lambda pair: pair[0]):
            own = [fact for _, fact in group]
            traits = " | ".join(fact for fact in own if fact.startswith("impl "))
            rest = (fact for fact in own if not fact.startswith("impl "))
            lines.append("\n  ".join(filter(None, [item, *rest, traits])) + "\n")
        STORED.write_text("".join(lines), encoding="utf-8")
    if gone := sorted(stored() - now):
        sys.exit("These are gone from the public interface:\n" + "\n".join(": ".join(line) for line in gone))
    print(f"The public interface is whole. {len(now - stored())} additions wait for --update.")


if __name__ == "__main__":
    main()
