"""The measures to combine when nothing is known about the strings."""

from similarities.combine import Normalized
from similarities.measure import Measure
from similarities.strings.alignment import LocalAlignment
from similarities.strings.levenshtein import Levenshtein
from similarities.strings.spectrum import Spectrum


def default_measures() -> list[Measure]:
    """Complementary measures for ``SimilaritySVCCV``, the same for every set of strings.

    They compare whole strings, their best-matching parts, and their short and long substrings.
    None needs to know the alphabet, so they serve DNA, proteins and text alike.

    Returns
    -------
    list of Measure
        One dissimilarity and four similarities, each from 0 to 1.

    Examples
    --------
    >>> default_measures()[:2]
    [Levenshtein(normalize=True), Normalized(measure=LocalAlignment())]
    """
    spectra = [Spectrum(k) for k in (2, 4, 6)]
    return [Levenshtein(normalize=True), Normalized(LocalAlignment()), *spectra]
