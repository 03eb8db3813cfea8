"""MkDocs hooks that put CHANGELOG.md into the site, with links that work in both places."""

from pathlib import Path
from typing import Any

from mkdocs.structure.files import File, Files


def on_files(files: Files, config: Any) -> Files:
    text = (Path(__file__).parent.parent / "CHANGELOG.md").read_text("utf-8")
    files.append(File.generated(config, "changelog.md", content=text.replace("](docs/", "](")))
    return files


def on_page_markdown(markdown: str, **_: Any) -> str:
    return markdown.replace("](../CHANGELOG.md", "](changelog.md")
