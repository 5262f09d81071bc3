"""What a build records about its sources, for reports and findings."""
