"""Fairwing against libFuzzer and AFL++ on real libraries. Run it as `python -m bench`."""
