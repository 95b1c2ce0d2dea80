"""A rule as a file that holds no code. docs/model-format.md describes it."""
