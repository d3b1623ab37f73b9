"""From files and raw text to documents, and their segments."""
