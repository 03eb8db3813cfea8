"""Copy the results of full runs into docs/paper.md."""

import re
import shutil
from pathlib import Path

PAGE = Path(__file__).parents[2] / "docs" / "paper.md"
_BLOCK = re.compile(r"<!-- (\w+) -->\n.*?<!-- end -->", re.DOTALL)


def refresh(results: Path, page: Path = PAGE) -> None:
    """Fill each marked block, and replace each plot that the page shows. Prose is left alone."""

    def filled(block: re.Match[str]) -> str:
        tables = results / f"{block[1]}.md"
        if not tables.exists():
            return block[0]
        return f"<!-- {block[1]} -->\n{tables.read_text(encoding='utf-8')}<!-- end -->"

    text = _BLOCK.sub(filled, page.read_text(encoding="utf-8"))
    page.write_text(text, encoding="utf-8")
    for name in re.findall(r"\(images/paper-(\w+)\.png\)", text):
        if (plot := results / f"{name}.png").exists():
            shutil.copyfile(plot, page.parent / "images" / f"paper-{name}.png")
