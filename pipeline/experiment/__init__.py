"""From YAML to checked cases, with source positions."""
