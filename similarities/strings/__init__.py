"""Measures for strings: text, DNA and proteins."""

from similarities.strings.alignment import LocalAlignment
from similarities.strings.defaults import default_measures
from similarities.strings.levenshtein import Levenshtein
from similarities.strings.spectrum import Spectrum

__all__ = ["Levenshtein", "LocalAlignment", "Spectrum", "default_measures"]
