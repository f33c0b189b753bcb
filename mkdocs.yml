# `mkdocs serve` shows the manual, and `mkdocs build --strict` writes it to site/.
site_name: rainbow_keras
site_description: Rainbow DQN for Keras 3, with the keras-rl interface

# The site has the checkout's own paths, so a link that works in one works in the other.
hooks: [tools/site/hooks.py]
watch: [README.md, notebooks, rainbow_keras]

nav:
  - Home: README.md
  - Learn:
      - Notebooks:
          - Overview: notebooks/README.md
          - notebooks/build_rainbow.ipynb
          - notebooks/pendulum_vector.ipynb
          - notebooks/pendulum_pixels.ipynb
          - notebooks/replay_memories.ipynb
          - notebooks/breakout.ipynb
          - notebooks/own_environment.ipynb
      - docs/training-step.md
      - docs/memories.md
      - docs/glossary.md
  - Articles:
      - docs/articles.md
      - 日本語: docs/quick-start-ja.md
      - 한국어: docs/quick-start-ko.md
  - Use:
      - docs/installing.md
      - docs/own-environment.md
      - docs/agent.md
      - docs/not-learning.md
      - docs/tuning.md
      - docs/pictures.md
      - docs/experiments.md
      - docs/checkpoints.md
      - docs/deploying.md
      - docs/keras-rl.md
      - Kinds of task:
          - docs/logs.md
          - docs/exploration.md
          - docs/continuing-tasks.md
          - docs/many-actions.md
          - docs/two-players.md
          - docs/recurrence.md
          - docs/atari.md
          - docs/apex.md
  - Reference:
      - docs/settings.md
      - docs/api.md
      - docs/extending.md
      - docs/development.md
      - CHANGELOG.md
  - Results: docs/results.md

validation:
  links:
    anchors: warn
    absolute_links: warn
    unrecognized_links: warn

theme:
  name: material
  font: false  # the site loads nothing from other hosts
  features: [navigation.tabs, navigation.footer, content.code.copy, search.highlight]

markdown_extensions:
  - abbr
  - admonition
  - md_in_html
  - pymdownx.arithmatex: {generic: true}
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 3
      slugify: !!python/object/apply:pymdownx.slugs.slugify {kwds: {case: lower}}

plugins:
  - search
  - mkdocstrings:
      enable_inventory: false
      handlers:
        python:
          options:
            extensions: [tools/site/fenced_examples.py]
            docstring_options: {warnings: false}
            docstring_section_style: list
            filters: ["!^_"]
            heading_level: 3
            line_length: 80
            merge_init_into_class: true
            separate_signature: true
            show_root_full_path: false
            show_root_heading: true
            show_source: false
