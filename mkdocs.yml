site_name: mixfit
site_description: Finite mixture models by expectation-maximisation
strict: true

theme:
  name: readthedocs
  highlightjs: false  # it would be fetched from the network

extra_css: [tables.css]

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            show_bases: false
            heading_level: 3
            members_order: source
            merge_init_into_class: true
            docstring_options: {warnings: false}

markdown_extensions:
  - pymdownx.highlight: {noclasses: true, pygments_style: friendly}
  - pymdownx.superfences
  - toc: {permalink: true}

validation:
  omitted_files: warn
  anchors: warn

nav:
  - index.md
  - Tutorials:
      - tutorials/penguins.md
      - tutorials/cutoff.md
      - tutorials/survey.md
      - tutorials/successes.md
      - tutorials/regressions.md
      - tutorials/mixed.md
      - em.md
  - Manual:
      - guide.md
      - families.md
      - questions.md
      - command.md
      - files.md
      - large.md
      - gpu.md
      - scikit-learn.md
      - mclust.md
  - Reference:
      - api.md
      - method.md
      - model-file.md
      - limits.md
      - performance.md
      - architecture.md
