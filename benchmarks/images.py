"""Few images a class, and the cost of learned measures and of single predictions.

python benchmarks/images.py [SECTION ...] [--network NAME] [--cache FOLDER]

To choose recipes, use the sections background and lists, which score no test image.
"""

import argparse
import time
import tracemalloc
import warnings
from functools import partial

import numpy as np
from common import load
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits

from similarities import Embedding, ImageDistortion, PatchMatching, TangentDistance, pairwise
from similarities.images import default_measures
from simsvc import SimilaritySVC, SimilaritySVCCV, VirtualSVC
from simsvc.invariances import affine

compute = partial(pairwise, progress=False)


def one_shot_errors(title, runs):
    """Each run is one training image for each class, and test images with their classes."""
    measure, errors = ImageDistortion(align=True), []
    for train, test, truth in runs:
        copies = np.array([*train, *(f(image) for f in affine() for image in train)])
        distances = compute(measure, test, copies)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*(not calibrated|one example of each class)")
            model = VirtualSVC(SimilaritySVCCV(measure, n_jobs=1), affine()).fit(
                train, np.arange(len(train))
            )
        nearest = distances[:, : len(train)].argmin(axis=1), distances.argmin(axis=1) % len(train)
        errors.append([np.mean(found != truth) for found in (*nearest, model.predict(test))])
    line = "nearest neighbor {:.2%}, nearest copy {:.2%}, VirtualSVC {:.2%}"
    print(f"{title}: {line.format(*np.mean(errors, axis=0))}")


def background(options):
    """20-way runs within each background alphabet: one drawer trains, and ten others test."""
    data, runs = load("objects/omniglot"), []
    for alphabet in np.unique(data["alphabet"]):
        drawings = data["X"][data["alphabet"] == alphabet].reshape(-1, 20, 105, 105)
        by_drawer = drawings[:20].swapaxes(0, 1)
        test = np.concatenate(by_drawer[[1, 3, 5, 8, 9, 11, 13, 16, 18, 19]])
        runs += [(train, test, np.tile(np.arange(20), 10)) for train in by_drawer[[0, 7, 14]]]
    one_shot_errors("Omniglot, background alphabets", runs)


def one_shot(options):
    """The 20 official runs."""
    data = load("objects/omniglot_runs")
    runs = zip(data["X_train"], data["X_test"], data["y_test"], strict=True)
    one_shot_errors("Omniglot, official runs", runs)


def few_shot_sets():
    for name in "orl_faces", "kth_textures", "omniglot":
        data = load(f"objects/{name}")
        chosen = data["alphabet"] == "Balinese" if "alphabet" in data else slice(None)
        yield name, data["X"][chosen], data["y"][chosen]


def draw(y, seed, count=5):
    """The positions of ``count`` training images a class, and those of the rest."""
    random = np.random.default_rng(seed)
    train = np.concatenate(
        [random.permutation(np.flatnonzero(y == c))[:count] for c in np.unique(y)]
    )
    return train, np.setdiff1d(np.arange(len(y)), train)


def search_error(matrices, y, splits):
    """No default measure takes a parameter from the images, so a matrix serves every split."""
    errors = []
    for train, test in splits:
        model = SimilaritySVCCV(kind="dissimilarity", n_jobs=1)
        model.fit([D[np.ix_(train, train)] for D in matrices], y[train])
        errors.append(np.mean(model.predict([D[np.ix_(test, train)] for D in matrices]) != y[test]))
    return np.mean(errors)


def lists(options):
    """The default list without each of its measures, within the training images of the draws."""
    measures = default_measures(options.network)
    for name, X, y in few_shot_sets():
        matrices = [compute(measure, X, cache=options.cache) for measure in measures]
        trains = [draw(y, seed)[0] for seed in range(3)]
        splits = [[train[part] for part in draw(y[train], 0, 3)] for train in trains]
        print(f"{name}, three a class: {search_error(matrices, y, splits):.1%}")
        for k, measure in enumerate(measures):
            error = search_error(matrices[:k] + matrices[k + 1 :], y, splits)
            print(f"  {error:6.1%} without {measure!r}", flush=True)


def few_shot(options):
    """Five images a class, draws 0 to 2."""
    print(
        f"{'':14}{'with network':>14}{'without':>10}{'nearest, best measure':>24}{'logistic':>10}"
    )
    for name, X, y in few_shot_sets():
        splits = [draw(y, seed) for seed in range(3)]
        matrices = [compute(m, X, cache=options.cache) for m in default_measures(options.network)]
        nearest = min(
            np.mean([y[a][D[np.ix_(b, a)].argmin(axis=1)] != y[b] for a, b in splits])
            for D in matrices
        )
        # Vectors with the embeddings' cosines, on which the regression is the same as on them.
        values, vectors = np.linalg.eigh(1 - matrices[-1].astype(float))
        E = vectors * np.sqrt(np.maximum(values, 0))
        peer = LogisticRegression(C=100, max_iter=2000)
        logistic = np.mean([peer.fit(E[a], y[a]).predict(E[b]) != y[b] for a, b in splits])
        learned, plain = (search_error(part, y, splits) for part in (matrices, matrices[:-2]))
        print(f"{name:14}{learned:14.2%}{plain:10.2%}{nearest:24.2%}{logistic:10.2%}", flush=True)


def cpu_times(calls, rounds):
    """The least CPU time of each call. They take turns, so that a busy spell hits all alike."""

    def once(call):
        start = time.process_time()
        call()
        return time.process_time() - start

    return np.min([[once(call) for call in calls] for _ in range(rounds)], axis=0)


def single_rows():
    data = load("objects/usps")
    X, y, new = data["X_train"][:1000], data["y_train"][:1000], data["X_test"][:500]
    model = SimilaritySVC(TangentDistance(), C=10, n_jobs=1).fit(X, y)
    one, batch = cpu_times([partial(model.predict, images) for images in (new[:1], new)], 7)
    print(
        f"TangentDistance, 1,000 training images: one prediction {one * 1e3:.2f} ms, "
        f"{one / batch * len(new):.1f}× its share of a batch"
    )


def network_calls():
    seen = []

    def network(batch):
        seen.append(len(batch))
        return batch

    digits = load_digits()
    model = SimilaritySVC(PatchMatching(network) + Embedding(network), C=10)
    model.fit(digits.images[:100], digits.target[:100])
    in_fit = sum(seen)
    model.predict(digits.images[100:101])
    print(f"Images through one network under two measures: {in_fit} to fit 100, ", end="")
    print(f"{sum(seen) - in_fit} to predict one")


def patch_rate(patches, count, features=384):
    """Tokens of DINOv2-small's sizes. The images stand for them, so only matching is timed."""
    random = np.random.default_rng(0)
    A, B = random.random((2, count, patches, features), dtype=np.float32)
    measure, square = PatchMatching(lambda batch: batch).fit(A), random.random((2048, 2048), "f4")
    ours, product = cpu_times([lambda: compute(measure, A, B, 1), lambda: square @ square], 3)
    rates = 2 * (count * patches) ** 2 * features / ours, 2 * len(square) ** 3 / product
    tokens = measure.prepare(A)
    tracemalloc.start()
    measure.block(tokens, tokens)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    print(
        f"PatchMatching, {patches} patches: {rates[0] / 1e9:.0f} GFLOPS, {rates[0] / rates[1]:.0%} "
        f"of a float32 product's rate, in {peak / 2**20:.0f} MiB besides the tokens"
    )


def timing(options):
    """CPU time on one thread. It takes under a minute, and needs no network."""
    with threadpool_limits(1):
        network_calls()
        single_rows()
        patch_rate(81, 200)
        patch_rate(256, 64)


SECTIONS = {f.__name__: f for f in (background, lists, one_shot, few_shot, timing)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="|".join(SECTIONS))
    parser.add_argument("--network", default="facebook/dinov2-small")
    parser.add_argument("--cache", help="a folder that keeps the matrices between runs")
    options = parser.parse_args()
    if unknown := set(options.sections) - set(SECTIONS):
        parser.error(f"No section {', '.join(sorted(unknown))}.")
    for section in options.sections or SECTIONS:
        SECTIONS[section](options)
