"""Running a neural network on images, whether it is a model's name, a torch module or a function.

Each kind becomes a :class:`Network`, whose one pass gives both an embedding and patch tokens.
"""

import hashlib
import inspect
import os
import sys
import threading
from collections import OrderedDict, deque
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal

import numpy as np

from similarities.errors import InputError

Source = str | os.PathLike[str] | Callable[[Any], Any]
Output = Literal["embedding", "patches"]
Outputs = dict[Output, np.ndarray]

# For each kind of output, how much may wait for a second measure on the same network.
SPARE_BYTES = 2**28

_opened: deque[tuple[Hashable, "Network"]] = deque(maxlen=4)
_lock = threading.RLock()


def open_network(source: Source, device: str | None) -> "Network":
    """The network for a source. The last few stay loaded, and measures share them."""
    # A folder may be written anew. An ID is not reused while its Network holds the callable.
    key: Hashable = id(source)
    if not callable(source):
        key = os.fspath(source), *(f.stat().st_mtime_ns for f in sorted(Path(source).glob("*.*")))
    with _lock:
        network = dict(_opened).get((key, device))
        if network is None:
            torch = sys.modules.get("torch")
            if not callable(source):
                network = Pretrained(os.fspath(source), device)
            elif torch and isinstance(source, torch.nn.Module):
                network = TorchNetwork(source, device)
            else:
                network = Network(source)
            _opened.append(((key, device), network))
        return network


class Network:
    """A function of images, n × height × width (× 3) in float32, with 1 for white.

    Attributes
    ----------
    shape : (height, width) or None
        The size that it was trained on, if that is known. It then takes RGB.
    any_shape : bool
        Whether it takes other sizes too.
    verified : set
        The checks that it has passed.
    """

    shape: tuple[int, int] | None = None
    any_shape = True

    def __init__(self, function: Any) -> None:
        self.function = function
        self.verified: set[Hashable] = set()
        self._spare: dict[Output, OrderedDict[Hashable, np.ndarray]] = {
            "embedding": OrderedDict(),
            "patches": OrderedDict(),
        }

    def compute(self, images: np.ndarray, wanted: Output, state: Hashable) -> np.ndarray:
        """One output for each image. The other is set aside, for one later call to pick up.

        Calls share a pass only if their ``state`` is equal, as a user's network may be trained
        further between them.
        """
        keys = [(state, image.shape, hashlib.sha256(image).digest()) for image in images]
        with _lock:
            found: list[Any] = [self._spare[wanted].pop(key, None) for key in keys]
            missing = [i for i, output in enumerate(found) if output is None]
            for kind, values in (self.run(images[missing]) if missing else {}).items():
                spare = self._spare[kind]
                for i, value in zip(missing, values, strict=True):
                    if kind == wanted:
                        found[i] = value
                    else:
                        spare[keys[i]] = value.copy()
                while len(spare) * values[0].nbytes > SPARE_BYTES:
                    spare.popitem(last=False)
        return np.stack(found)

    def run(self, images: np.ndarray) -> Outputs:
        """The embeddings, n × features, and the patches, n × patches × features, if it has any."""
        try:
            with _lock:
                tokens, leading = self._forward(images)
            tokens = np.asarray(tokens, dtype=np.float32)
        except MemoryError:
            raise
        except Exception as error:
            raise InputError(
                f"The network failed on a batch of {' × '.join(map(str, images.shape))} values. "
                f"Check the measure's shape, color and batch_size. {type(error).__name__}: {error}"
            ) from error
        if tokens.ndim not in (2, 3, 4) or len(tokens) != len(images) or not tokens.size:
            raise InputError(
                f"The network returned the shape {tokens.shape} for {len(images)} image(s). For "
                "each image of a batch it must give a vector, patches × features, or a feature map."
            )
        if not np.isfinite(tokens).all():
            raise InputError("The network returned NaN or infinity. Check its weights.")
        if tokens.ndim == 2:
            return {"embedding": tokens}
        tokens = tokens.reshape(len(tokens), -1, tokens.shape[-1])
        return {
            "embedding": tokens[:, 0] if leading else tokens.mean(axis=1),
            "patches": tokens[:, leading:],
        }

    def _forward(self, images: np.ndarray) -> tuple[Any, int]:
        """The output with its features last, and how many class tokens come before the patches."""
        return self.function(images), 0


class TorchNetwork(Network):
    """A torch module, which gets n × channels × height × width and runs in evaluation mode."""

    def __init__(self, module: Any, device: str | None) -> None:
        try:
            super().__init__(module if device is None else module.to(device))
        except (AssertionError, RuntimeError) as error:
            raise InputError(
                f"device={device!r} cannot be used: {error}. Give the measure device='cpu'."
            ) from error
        self.options: dict[str, Any] = {}

    def _forward(self, images: np.ndarray) -> tuple[Any, int]:
        import torch

        module = self.function
        batch = torch.from_numpy(images.reshape(*images.shape[:3], -1)).permute(0, 3, 1, 2)
        batch = batch.contiguous().to(next(module.parameters(), batch))
        modes = {part: part.training for part in module.modules()}
        try:
            with torch.no_grad():
                output = module.eval()(batch, **self.options)
        finally:
            for part, training in modes.items():
                part.training = training
        output = getattr(output, "last_hidden_state", output).float().cpu()
        if output.ndim == 3:
            return output.numpy(), self._leading_tokens(output.shape[1], *images.shape[1:3])
        return (output.permute(0, 2, 3, 1) if output.ndim == 4 else output).numpy(), 0

    def _leading_tokens(self, tokens: int, height: int, width: int) -> int:
        """The class and register tokens, in a model of transformers or timm."""
        side = getattr(getattr(self.function, "config", None), "patch_size", None)
        if isinstance(side, int):
            return max(0, tokens - (height // side) * (width // side))
        return getattr(getattr(self.function, "timm_model", self.function), "num_prefix_tokens", 0)


class Pretrained(TorchNetwork):
    """A model from the Hugging Face hub or a folder: only safetensors, and none of its own code."""

    def __init__(self, name: str, device: str | None) -> None:
        model, self.mean, self.deviation = _load(name)
        super().__init__(model, device)
        if timm := getattr(model.config, "pretrained_cfg", None):
            self.shape = tuple(timm["input_size"][1:])
            self.any_shape = not timm.get("fixed_input_size")
        else:
            # The config's size can be that of a later, larger training; 224 is what all know.
            self.shape = 224, 224
        if "interpolate_pos_encoding" in inspect.signature(model.forward).parameters:
            self.options = {"interpolate_pos_encoding": True}

    def _forward(self, images: np.ndarray) -> tuple[Any, int]:
        rgb = images.reshape(*images.shape[:3], -1)  # gray is broadcast to three channels
        return super()._forward((rgb - self.mean) / self.deviation)


def _load(name: str) -> tuple[Any, np.ndarray, np.ndarray]:
    """The model's image encoder, and the mean and the deviation that it wants for each channel."""
    try:
        import torch
        import transformers
    except ImportError as error:
        raise InputError(
            f'The network {name!r} needs the extra learned. Run pip install "simsvc[learned]".'
        ) from error
    try:
        with _quiet(transformers.logging):
            model, report = transformers.AutoModel.from_pretrained(
                name,
                use_safetensors=True,
                trust_remote_code=False,
                dtype=torch.float32,
                output_loading_info=True,
            )
            if timm := getattr(model.config, "pretrained_cfg", None):
                mean, deviation = timm["mean"], timm["std"]
            else:
                pixels = transformers.ImageProcessingMixin.get_image_processor_dict(name)[0]
                normalized = pixels.get("do_normalize", True)
                mean, deviation = (
                    (pixels["image_mean"], pixels["image_std"]) if normalized else (0, 1)
                )
    except ImportError as error:
        raise InputError(
            f"The network {name!r} needs a further package, such as timm for timm's models. "
            f"Install it with pip. {str(error).strip()}"
        ) from error
    except Exception as error:
        raise InputError(
            f"The network {name!r} cannot be loaded. Give the name of an image model on the "
            "Hugging Face hub, or its folder. It needs weights in safetensors and a "
            f"preprocessor_config.json, and no code of its own. {type(error).__name__}: {error}"
        ) from error
    # transformers draws missing weights at random. The pooler's output is never used.
    if missing := sorted(key for key in report["missing_keys"] if "pooler" not in key):
        raise InputError(
            f"The network {name!r} lacks {len(missing)} of its weights, such as {missing[0]}. "
            "Save or download it again."
        )
    mean, deviation = (np.full(3, values, np.float32) for values in (mean, deviation))
    return getattr(model, "vision_model", model), mean, deviation


@contextmanager
def _quiet(logging: Any) -> Iterator[None]:
    """Without the report of unused weights: a classifier's head is left out on purpose."""
    before = logging.get_verbosity()
    logging.set_verbosity_error()
    try:
        yield
    finally:
        logging.set_verbosity(before)
