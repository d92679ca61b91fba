"""Raw completion: the prompt is one string, which a chat template makes here and not on the server."""
