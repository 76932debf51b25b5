"""Moved to `app.service.decoding`."""

from app.service.decoding import decode, decode_options

__all__ = ["decode", "decode_options"]
