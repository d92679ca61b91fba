"""Benchmarks that measure a gateway from outside, and the stand-in services that tests share with them."""
