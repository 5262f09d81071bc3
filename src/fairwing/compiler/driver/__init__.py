"""fairwing-cc: from a command line to clang's jobs, and the link."""
