"""Reports: their statistics, tables, charts and HTML page."""
