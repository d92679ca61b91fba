"""The turn loop: one message in, model calls and tool rounds, one reply out."""
