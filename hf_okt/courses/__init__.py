"""One reader per export format of a programming course, all giving the same `Course`."""
