"""Self-contained HTML reports and their statistics."""
