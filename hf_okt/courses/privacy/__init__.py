"""Taking what identifies students out of a course."""
