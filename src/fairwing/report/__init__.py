"""The HTML report and the lcov export. They read only the campaign folder and source files."""
