site_name: gfnn-fast
site_dir: build/site
strict: true
use_directory_urls: false # The site can then be read from the disk, without a server.
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn
exclude_docs: |
  hooks.py
  __pycache__/

theme:
  name: readthedocs
  highlightjs: false # It would be fetched from another site, so Pygments colours the code instead.
extra_css: [site.css]
markdown_extensions:
  - pymdownx.superfences
  - pymdownx.highlight: {noclasses: true}
hooks: [docs/hooks.py]
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            heading_level: 3
            inherited_members: true
            members: false
            merge_init_into_class: true
            show_bases: false
            show_root_heading: true
            show_source: false
            separate_signature: true
            docstring_section_style: list

nav:
  - index.md
  - tutorial.md
  - How to:
      - how-to/own-tables.md
      - how-to/directed.md
      - how-to/typed.md
      - how-to/targets.md
      - how-to/back-test.md
      - how-to/explain.md
      - how-to/large-graphs.md
      - how-to/pytorch.md
      - how-to/embedding.md
      - how-to/other-libraries.md
  - In depth:
      - filtering.md
      - tables.md
      - data.md
      - learning.md
      - diagnostics.md
      - spectrum.md
      - memory.md
      - methods.md
  - Reference:
      - reference/command.md
      - reference/filtering.md
      - reference/data.md
      - reference/learning.md
      - reference/analysis.md
      - reference/integrations.md
      - formats.md
      - limits.md
      - glossary.md
  - Evidence:
      - performance.md
      - accuracy.md
      - paper.md
  - Project:
      - changelog.md
      - development.md
