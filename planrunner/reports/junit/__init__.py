"""junit.xml."""
