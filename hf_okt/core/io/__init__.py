"""Reading folders and archives, and writing files whole or not at all."""
