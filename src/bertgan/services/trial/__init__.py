"""Running one trial, from its settings to its finished folder."""
