"""A diagnosis as JSON, as text and as a page. Only the page loads Matplotlib."""
