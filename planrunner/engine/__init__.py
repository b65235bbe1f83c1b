"""A running case: its threads, its interpreter, and what it owns."""
