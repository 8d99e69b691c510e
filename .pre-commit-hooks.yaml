- id: gdew-check
  name: gdew check
  description: Find the wrong formulas in LaTeX, Markdown, Quarto and Jupyter notes.
  entry: gdew check
  language: python
  files: (?i)\.(tex|md|qmd|ipynb)$
  require_serial: true
