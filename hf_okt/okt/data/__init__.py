"""From a course to rows, and from a query to a prompt."""
