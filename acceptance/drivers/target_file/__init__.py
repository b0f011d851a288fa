"""A target that is declared in one TOML file."""
