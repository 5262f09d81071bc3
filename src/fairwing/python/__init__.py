"""What runs inside a Python worker. It imports little, and nothing of the campaign."""
