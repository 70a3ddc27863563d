"""What occurs together, and which few conditions select the best outcomes."""
