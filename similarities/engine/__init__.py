"""Computing matrices: in tiles, on threads, processes or a cluster, and through a cache."""

from similarities.engine.blocks import Blocks, prepare
from similarities.engine.matrices import diagonal, pairwise

__all__ = ["Blocks", "diagonal", "pairwise", "prepare"]
