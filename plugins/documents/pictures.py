"""Bringing photos and scanned pages to a size that every provider takes. This runs in the child process."""

import io
from math import sqrt

lazy import PIL.Image
lazy import PIL.ImageOps
lazy from pillow_heif import register_heif_opener

from sixgate.gateway import Image, Unreadable

_PIXELS = 4_000_000  # providers scale larger images down themselves
_LONGEST_SIDE = 7900


def scaled_photo(data: bytes) -> Image:
    """A photo as an upright JPEG of at most four megapixels."""
    register_heif_opener()
    PIL.Image.MAX_IMAGE_PIXELS = None  # the child's memory is the bound, and phones take 200 megapixels
    try:
        # Naming the formats keeps out those that Pillow would hand to another program.
        photo = PIL.Image.open(io.BytesIO(data), formats=["JPEG", "PNG", "GIF", "WEBP", "HEIF", "AVIF", "TIFF", "BMP"])
        scale = min(1, sqrt(_PIXELS / (photo.width * photo.height)), _LONGEST_SIDE / max(photo.size))
        photo.thumbnail((max(1, photo.width * scale), max(1, photo.height * scale)))
        return as_jpeg(PIL.ImageOps.exif_transpose(photo))
    except (OSError, ValueError, SyntaxError) as error:
        raise Unreadable("the image is damaged") from error


def as_jpeg(picture: PIL.Image.Image) -> Image:
    """Whatever is transparent becomes white, so that black writing on it stays legible."""
    paper = PIL.Image.new("RGBA", picture.size, "white")
    paper.alpha_composite(picture.convert("RGBA"))
    file = io.BytesIO()
    paper.convert("RGB").save(file, "JPEG", quality=80)
    return Image("image/jpeg", file.getvalue())
