"""What scripts for Atheris expect to import."""
