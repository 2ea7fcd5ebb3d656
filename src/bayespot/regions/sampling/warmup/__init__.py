"""Mode search and proposal adaptation before sampling."""
