"""From YAML files to checked plans, and from those to the cases for one machine."""
