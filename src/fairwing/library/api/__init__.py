"""Decides how each public function may be called."""
