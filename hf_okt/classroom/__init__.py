"""What a course's log says, with no neural network."""
