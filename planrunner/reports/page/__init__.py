"""The HTML pages, filled from the templates beside this package."""
