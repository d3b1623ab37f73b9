"""One reader for each format in which a course is exported."""
