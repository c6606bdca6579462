site_name: facewire
site_dir: .cache/site
strict: true
# So that the pages also open from the disk.
use_directory_urls: false
exclude_docs: "*.py"

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: readthedocs
  # The highlighter would be loaded from another host.
  highlightjs: false
extra_css: [tables.css]

markdown_extensions:
  - toc: {permalink: true}

nav:
  - index.md
  - Guides:
      - guides/install.md
      - guides/console.md
      - guides/identify.md
      - guides/correct-a-gallery.md
      - guides/verify.md
      - guides/cluster.md
      - guides/watch-cameras.md
      - guides/run-a-site.md
      - guides/review-visits.md
      - guides/visits-from-python.md
      - guides/other-languages.md
      - guides/other-embedders.md
      - guides/write-a-plugin.md
      - guides/deploy.md
      - guides/train.md
  - Reference:
      - reference/glossary.md
      - Interfaces:
          - reference/python.md
          - reference/http.md
          - reference/commands.md
          - reference/cli.md
          - reference/watch.md
          - reference/plugins.md
          - reference/training-kit.md
      - Recognition:
          - reference/thresholds.md
          - reference/gallery.md
          - reference/video.md
          - reference/visits.md
          - reference/quality.md
          - reference/small-faces.md
          - reference/ages.md
          - reference/attributes.md
          - reference/liveness.md
      - Models:
          - reference/models.md
          - reference/builtin-models.md
          - reference/model-manifest.md
      - Operations:
          - reference/server.md
          - reference/site.md
          - reference/postgres.md
          - reference/triton.md
          - reference/licences.md
      - Contributing:
          - reference/architecture.md
          - reference/development.md
  - Papers:
      - papers/cross-age.md
      - papers/gender.md
      - papers/low-resolution.md
      - papers/wavelet.md
  - benchmarks.md
