"""The six stages, the values that pass between them, and the models they choose from."""
