"""OpenAI's Responses protocol, with nothing stored at the provider."""
