"""Reading the user's files, and writing outputs without overwriting the user's data."""
