"""The running gateway: wiring, supervision and shutdown."""
