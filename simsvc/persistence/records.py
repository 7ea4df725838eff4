"""The records of format version 1, and the classes that hold them today.

The names and fields here are the format. When a class changes, its entry adapts it.
"""

from dataclasses import dataclass
from typing import Any

from similarities.ratings.completion import Completion
from simsvc.kernels.conversions import Conversion
from simsvc.kernels.repairs import Repair
from simsvc.kernels.report import RepairReport
from simsvc.kernels.views import View
from simsvc.model.calibration import Calibration
from simsvc.model.compress import Compression
from simsvc.model.model import Member
from simsvc.proximities.cleaning import Channel
from simsvc.proximities.guard import Guard
from simsvc.proximities.layout import Layout
from simsvc.proximities.symmetry import Cell
from simsvc.search.candidates import Variant


@dataclass(frozen=True)
class Record:
    holder: type
    fields: str

    def unpack(self, value: Any) -> dict[str, Any]:
        return {name: getattr(value, name) for name in self.fields.split()}

    def pack(self, values: dict[str, Any]) -> Any:
        return self.holder(**{name: values[name] for name in self.fields.split()})


RECORDS = {
    "member": Record(Member, "view conversion weights intercept"),
    "view": Record(View, "rule channels shares units"),
    "conversion": Record(Conversion, "name kind gamma origin scale anchors"),
    "channel": Record(Channel, "kind directed diagonal completion"),
    "completion": Record(Completion, "mean loadings noise low high rank held_out_error mean_error"),
    "layout": Record(Layout, "n_columns ids required guards"),
    "guard": Record(Guard, "low median high diagonal edges profile filler"),
    "repair": Record(Repair, "action psd means left right epsilon eigenvalues low_rank"),
    "calibration": Record(Calibration, "slope floor"),
    "variant": Record(Variant, "source parameters"),
    "compression": Record(Compression, "n_before n_prototypes n_objects agreement relative_error"),
    "cell": Record(Cell, "row column forward reverse"),
    "report": Record(
        RepairReport,
        "n_objects kind conversion repair action psd asymmetry asymmetric_pairs worst_cells "
        "missing_pairs min_eigenvalue max_eigenvalue negative_fraction non_euclidean_fraction "
        "epsilon relative_epsilon relative_change rank triangle_violations estimated notes "
        "eigenvalues",
    ),
}
