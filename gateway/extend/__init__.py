"""What plugins register, and what they are given in return."""
