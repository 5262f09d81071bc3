"""Files: the campaign folder, seeds and dictionaries."""
