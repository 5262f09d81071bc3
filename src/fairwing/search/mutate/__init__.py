"""The edits that stages ask workers for."""
