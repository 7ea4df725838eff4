"""Bringing the document of an older model file to today's version. No array is touched."""

from typing import Any


def upgraded(data: Any, version: int) -> Any:
    return _from_1(data) if version == 1 else data


def _from_1(data: dict[str, Any]) -> dict[str, Any]:
    """Version 1 kept the record of training with the estimator, and had one scheme."""
    if "inner" in data:
        return data | {"inner": _from_1(data["inner"])}
    state = data["state"]
    if "predictor" not in data:
        state["map"] = {
            "type": "tuple",
            "items": [state.pop("layout"), *state.pop("steps")["items"]],
        }
        return data
    model = data.pop("predictor")
    model["scheme"] = _record("scheme", name="ovo", classes=model.pop("classes"))
    model |= {"support": state.pop("support"), "report": state.pop("repair_report")}
    model |= {name: state.pop(name, None) for name in ("calibration", "compression")}
    if "dual_coef" in state:
        rest = {name: state.pop(name) for name in ("intercept", "objective", "n_iter")}
        model["dual"] = _record("dual", coef=state.pop("dual_coef"), **rest)
    only = _record("variant", source=0, parameters={"type": "dict", "keys": [], "values": []})
    variants = state.pop("variants", [only])
    if "references" in model:
        model["references"]["variants"] = variants
    return data | {"model": model}


def _record(record: str, /, **fields: Any) -> dict[str, Any]:
    return {"type": "record", "name": record, "fields": fields}
