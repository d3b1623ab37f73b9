"""Who needs help now, what each student might do next, and how such lists would have done in earlier weeks."""
