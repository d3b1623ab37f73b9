"""The views of the report: what each shows, and its template."""
