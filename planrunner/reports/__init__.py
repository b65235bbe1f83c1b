"""Turns result records into terminal text, JUnit XML and HTML."""
