"""All file access: sources, dialects, data-set layouts, writers and exports."""
