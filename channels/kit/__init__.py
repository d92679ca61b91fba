"""What chat channels have in common: rendering Markdown, splitting it into messages, and pacing them."""

from sixgate.channels.kit.markdown import render
from sixgate.channels.kit.pacing import Pacer, Rate
from sixgate.channels.kit.richtext import RichText, Span, Style, utf16_length
from sixgate.channels.kit.splitting import split

__all__ = ["Pacer", "Rate", "RichText", "Span", "Style", "render", "split", "utf16_length"]
