"""Users' tables in any container, and what their cells mean."""
