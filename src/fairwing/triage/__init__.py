"""From a dead worker to a finding: read the report, group it, confirm it."""
