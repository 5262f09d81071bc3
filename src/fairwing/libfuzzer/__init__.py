"""What a harness does when it is given libFuzzer's command line, other than replay files."""
