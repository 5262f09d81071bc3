"""Makes a failing input small."""
