"""Learning on graphs with torch."""
