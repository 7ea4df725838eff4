"""With torch, and with a real model from the hub. These need the extra ``learned``."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist
from skimage import data

import simsvc
from similarities import Embedding, PatchMatching, pairwise
from similarities.images.learned import DEFAULT_NETWORK

torch = pytest.importorskip("torch", reason="the extra learned is not installed")
transformers = pytest.importorskip("transformers", reason="the extra learned is not installed")

SCENES = data.chelsea(), data.coffee()
CROPS = np.array([scene[100:156, x : x + 56] for scene in SCENES for x in (150, 170, 190)])
LABELS = ["cat"] * 3 + ["cup"] * 3
SMALL = {"shape": (56, 56)}


def save_resnet(folder, seed=0):
    torch.manual_seed(seed)
    config = transformers.ResNetConfig(embedding_size=8, hidden_sizes=[16], depths=[1])
    model = transformers.ResNetModel(config).eval()
    model.save_pretrained(folder)
    pixels = {"image_mean": [0.5] * 3, "image_std": [0.25] * 3}
    (folder / "preprocessor_config.json").write_text(json.dumps(pixels))
    return model


def test_the_default_network_gives_what_transformers_gives():
    processor = transformers.AutoImageProcessor.from_pretrained(DEFAULT_NETWORK)
    inputs = processor(list(CROPS), do_resize=False, do_center_crop=False, return_tensors="pt")
    with torch.no_grad():
        outputs = transformers.AutoModel.from_pretrained(DEFAULT_NETWORK)(**inputs)
    embeddings, patches = outputs.pooler_output, outputs.last_hidden_state[:, 1:]
    expected = cdist(embeddings, embeddings, "cosine")
    assert_allclose(pairwise(Embedding(**SMALL), CROPS), expected, atol=1e-4)
    expected = [[cdist(a, b, "cosine").min(axis=1).mean() for b in patches] for a in patches]
    assert_allclose(pairwise(PatchMatching(symmetrize=None, **SMALL), CROPS), expected, atol=1e-4)


def test_a_model_file_holds_no_weights_and_predicts_the_same(tmp_path):
    model = simsvc.SimilaritySVC(PatchMatching(**SMALL), C=10).fit(CROPS, LABELS)
    simsvc.save(model, tmp_path / "model")
    assert (tmp_path / "model").stat().st_size < 2 * CROPS.nbytes
    new = [scene[110:190, 160:230] for scene in SCENES]
    loaded = simsvc.load(tmp_path / "model")
    assert loaded.predict(new).tolist() == ["cat", "cup"]
    assert_allclose(loaded.decision_function(new), model.decision_function(new), atol=1e-4)


def test_a_loaded_model_notices_other_weights_in_its_folder(tmp_path, monkeypatch):
    save_resnet(tmp_path / "net")
    monkeypatch.chdir(tmp_path)
    model = simsvc.SimilaritySVC(Embedding("net", **SMALL), C=10).fit(CROPS, LABELS)
    simsvc.save(model, tmp_path / "model")
    monkeypatch.chdir(tmp_path / "net")
    assert simsvc.load(tmp_path / "model").predict(CROPS).tolist() == LABELS
    save_resnet(tmp_path / "net", seed=1)
    with pytest.raises(ValueError, match="other outputs than when the measure was fitted"):
        simsvc.load(tmp_path / "model").predict(CROPS)


def test_a_module_runs_in_evaluation_mode_and_is_left_as_it_was():
    torch.manual_seed(0)
    layers = torch.nn.Conv2d(3, 5, 14, 14), torch.nn.BatchNorm2d(5), torch.nn.Dropout()
    module = torch.nn.Sequential(*layers)
    found = pairwise(PatchMatching(module, None), CROPS)
    assert all(layer.training for layer in layers)
    maps = module.eval()(torch.tensor(CROPS / 255).float().permute(0, 3, 1, 2)).detach()
    patches = maps.flatten(2).mT
    expected = [[cdist(a, b, "cosine").min(axis=1).mean() for b in patches] for a in patches]
    assert_allclose(found, expected, atol=1e-5)


def test_the_cache_tells_weights_apart_but_not_batch_sizes(tmp_path):
    save_resnet(tmp_path / "net")
    options = {"A": CROPS, "cache": tmp_path / "cache"}
    first = pairwise(Embedding(tmp_path / "net", **SMALL), **options)
    stored = set((tmp_path / "cache").rglob("*"))
    pairwise(Embedding(tmp_path / "net", batch_size=2, device="cpu", **SMALL), **options)
    assert set((tmp_path / "cache").rglob("*")) == stored
    save_resnet(tmp_path / "net", seed=1)
    assert not np.allclose(pairwise(Embedding(tmp_path / "net", **SMALL), **options), first)


def test_pickled_weights_are_refused(tmp_path):
    torch.save(save_resnet(tmp_path).state_dict(), tmp_path / "pytorch_model.bin")
    (tmp_path / "model.safetensors").unlink()
    with pytest.raises(ValueError, match=r"cannot be loaded.*safetensors"):
        pairwise(Embedding(tmp_path), CROPS)


def test_a_models_own_code_is_never_run(tmp_path):
    save_resnet(tmp_path)
    classes = {"AutoConfig": "own.Config", "AutoModel": "own.Model"}
    (tmp_path / "config.json").write_text(json.dumps({"model_type": "own", "auto_map": classes}))
    (tmp_path / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    with pytest.raises(ValueError, match=r"cannot be loaded.*no code of its own"):
        pairwise(Embedding(tmp_path), CROPS)
    assert not (tmp_path / "ran").exists()


def test_missing_weights_are_not_made_up(tmp_path):
    config = save_resnet(tmp_path).config
    config.depths = [2]
    config.save_pretrained(tmp_path)
    with pytest.raises(ValueError, match=r"lacks \d+ of its weights"):
        pairwise(Embedding(tmp_path), CROPS)


def test_a_device_that_is_not_there_is_named(tmp_path):
    save_resnet(tmp_path)
    with pytest.raises(ValueError, match="device='cuda:99' cannot be used"):
        pairwise(Embedding(tmp_path, device="cuda:99"), CROPS)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
def test_a_gpu_gives_the_same_values():
    on_cpu = PatchMatching(**SMALL).fit(CROPS)
    on_gpu = PatchMatching(**on_cpu.get_params() | {"device": "cuda"})
    assert_allclose(pairwise(on_gpu, CROPS), pairwise(on_cpu, CROPS), atol=2e-3)
