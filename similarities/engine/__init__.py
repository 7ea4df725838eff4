"""Computing matrices: in tiles, on threads, processes or a cluster, and through a cache."""

from similarities.engine.blocks import Blocks
from similarities.engine.matrices import diagonal, pairwise
from similarities.engine.prepared import PreparedObjects, prepare

__all__ = ["Blocks", "PreparedObjects", "diagonal", "pairwise", "prepare"]
