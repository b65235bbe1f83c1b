"""From checked plans to the cases that they come to on one machine."""
