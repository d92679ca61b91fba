"""Finding what a document holds and does not show, with a module for each format."""
