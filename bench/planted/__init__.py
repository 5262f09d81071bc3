"""Changes with a bug in each, which are planted at build time in copies of two libraries."""
