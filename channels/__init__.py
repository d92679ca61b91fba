"""The bundled channels."""
