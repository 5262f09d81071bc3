"""Judges runs that do not crash by themselves. docs/wrong-results.md says what each oracle finds.

An oracle runs an input in several ways and compares. It has two faces: `suspects` is quick, and
looks at what the search makes; `wrong_among` is sure, and serves triage, replay and shrinking.
"""
