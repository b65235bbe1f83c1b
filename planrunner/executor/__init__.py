"""Runs cases in processes that may crash or hang, and records every result in a journal."""
