"""A run that keeps a folder: it resumes, saves, sends failures to triage, and gives advice."""
