"""OpenAI's Chat Completions, as the many servers that speak it really do."""
