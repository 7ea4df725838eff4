"""Proximities to only some of the objects, which makes time and memory linear in their number."""
