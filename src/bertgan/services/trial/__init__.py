"""One trial, from its settings to its finished folder."""
