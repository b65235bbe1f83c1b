"""Expands checked plans into cases for one machine."""
