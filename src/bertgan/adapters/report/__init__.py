"""What people read: progress, tables, charts and the report's page."""
