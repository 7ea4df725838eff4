"""Speed and accuracy of the image measures.

python benchmarks/measures_images.py [SECTION ...]
"""

import sys
import time
from functools import cache, partial
from itertools import product

import numpy as np
from common import load
from scipy.spatial.distance import cdist
from skimage.metrics import hausdorff_distance, structural_similarity
from skimage.transform import resize
from sklearn.model_selection import StratifiedKFold, cross_val_score

import simsvc
from similarities import (
    SSIM,
    Chamfer,
    Hausdorff,
    ImageDistortion,
    ModifiedHausdorff,
    ShapeContext,
    TangentDistance,
    pairwise,
)

compute = partial(pairwise, progress=False)


def timed(function):
    start = time.thread_time()
    result = function()
    return time.thread_time() - start, result


def race(title, measure, A, B, peer, rows, rounds=3):
    """CPU time per pair on one thread. Ours includes preparing; the peer does the first rows."""
    compute(measure, A[:1], B[:1])
    ours = theirs = np.inf
    for _ in range(rounds):
        seconds, values = timed(lambda: compute(measure, A, B, n_jobs=1))
        ours = min(ours, seconds / values.size)
        seconds, expected = timed(lambda: np.array([peer(i) for i in range(rows)]))
        theirs = min(theirs, seconds / expected.size)
    gap = np.abs(values[:rows] - expected).max() / np.abs(expected).max()
    assert gap < 1e-5, f"{title}: the values differ by {gap:.1e}"
    print(
        f"{title:<44}{ours * 1e6:7.2f} µs, peer {theirs * 1e6:8.1f} µs: "
        f"{theirs / ours:6.1f}× (values within {gap:.0e})"
    )


def numpy_distortion(a, B, warp=2):
    """One directed row from gradients of 2 × height × width × pairs, either of which may be 1."""
    height, width = a.shape[1:3]
    best = np.full((height - 2, width - 2, max(a.shape[3], B.shape[3])), np.inf, dtype=np.float32)
    for down, right in product(range(-warp, warp + 1), repeat=2):
        top, bottom = max(0, -down), min(height, height - down)
        left, end = max(0, -right), min(width, width - right)
        gaps = (
            a[:, top:bottom, left:end]
            - B[:, top + down : bottom + down, left + right : end + right]
        )
        gaps *= gaps
        squares = gaps[0] + gaps[1]
        strips = squares[:-2] + squares[1:-1] + squares[2:]
        costs = strips[:, :-2] + strips[:, 1:-1] + strips[:, 2:]
        reached = best[top : bottom - 2, left : end - 2]
        np.minimum(reached, costs, out=reached)
    return np.sqrt((best**2).mean(axis=(0, 1)))


def distortion():
    X = load("objects/usps")["X_train"]
    A, B = X[:1000], X[1000:2000]
    # The peer gets its gradients free, in float32, with the pairs innermost: its quickest layout.
    GA, GB = (ImageDistortion(warp=0).prepare(x).transpose(3, 1, 2, 0).copy() for x in (A, B))

    def forward(i):
        return numpy_distortion(GA[..., i : i + 1], GB)

    def both(i):
        return np.maximum(forward(i), numpy_distortion(GB, GA[..., i : i + 1]))

    race("ImageDistortion(), 16 × 16, NumPy", ImageDistortion(), A, B, both, rows=10)
    race("  one direction", ImageDistortion(symmetrize=None), A, B, forward, rows=10)


def race_skimage(title, measure, function, X):
    A, B = np.array_split(X, 2)
    race(title, measure, A, B, lambda i: [function(A[i], b) for b in B], rows=2)


def ssim():
    for X in load("objects/usps")["X_train"][:1000], load("objects/mpeg7")["X"][::2]:
        title = f"SSIM, {X.shape[1]} × {X.shape[2]}, scikit-image"
        race_skimage(title, SSIM(), structural_similarity, X)


def hausdorff():
    X = load("objects/mpeg7")["X"][::2] > 127
    race_skimage("Hausdorff, 64 × 64, scikit-image", Hausdorff(), hausdorff_distance, X)
    modified = partial(hausdorff_distance, method="modified")
    race_skimage("ModifiedHausdorff, 64 × 64, scikit-image", ModifiedHausdorff(), modified, X)


def usps():
    """Nearest-neighbor error on the test split."""
    data = load("objects/usps")
    train, test = data["X_train"], data["X_test"]

    def report(name, distances):
        wrong = (data["y_train"][distances.argmin(axis=1)] != data["y_test"]).sum()
        print(f"USPS, nearest neighbor, {name:<24}{wrong / len(test):7.2%} ({wrong} images)")

    report("Euclidean", cdist(test.reshape(len(test), -1), train.reshape(len(train), -1)))
    for measure in ImageDistortion(), TangentDistance():
        report(repr(measure), compute(measure, test, train))


def errors(distances, y, splits, **options):
    """Mean error of the nearest neighbor and of the classifier over the same splits."""
    nearest = np.mean(
        [
            (y[train][distances[test][:, train].argmin(axis=1)] != y[test]).mean()
            for train, test in splits
        ]
    )
    classifier = simsvc.SimilaritySVC(kind="dissimilarity", **options)
    return nearest, 1 - cross_val_score(
        classifier, distances, y, cv=splits, error_score="raise"
    ).mean()


def mpeg7():
    """Five-fold cross-validation, with the classifier's defaults and with a harder margin."""
    data = load("objects/mpeg7")
    X, y = data["X"], data["y"]
    splits = list(StratifiedKFold(5, shuffle=True, random_state=0).split(X, y))
    print(f"{'MPEG-7':<64}nearest neighbor, SimilaritySVC, with C=10")
    invariant = ShapeContext(rotation_invariant=True, mirror_invariant=True)
    for measure in Hausdorff(), ModifiedHausdorff(), Chamfer(), invariant:
        distances = compute(measure, X)
        nearest, soft = errors(distances, y, splits)
        hard = errors(distances, y, splits, C=10)[1]
        print(f"{measure!r:<64}{nearest:17.1%}{soft:15.1%}{hard:11.1%}", flush=True)


@cache
def training_sample(name, count=2400):
    data = load(f"objects/{name}")
    chosen = np.random.default_rng(0).permutation(len(data["y_train"]))[:count]
    X = [resize(image, (16, 16), order=1, mode="edge") for image in data["X_train"][chosen]]
    return np.array(X), data["y_train"][chosen]


def image_defaults():
    """Each default against its alternatives, on training images alone.

    Each quarter of the sample trains in turn and the rest is classified, which gives enough
    mistakes to compare.
    """
    changes = {
        ImageDistortion: [
            {"symmetrize": "mean"},
            {"symmetrize": "min"},
            {"power": 1},
            {"compress": False},
            {"power": 1, "compress": False},
            {"warp": 1},
        ],
        TangentDistance: [{"sigma": 0.5}, {"sigma": 1.0}, {"stiffness": 0.1}],
    }
    print(f"{'Nearest neighbor, SimilaritySVC(C=10)':<46}{'USPS':>16}{'MNIST':>16}")
    for cls, alternatives in changes.items():
        for measure in (cls(**change) for change in [{}, *alternatives]):
            line = f"{measure!r:<46}"
            for X, y in map(training_sample, ["usps", "mnist"]):
                quarters = StratifiedKFold(4, shuffle=True, random_state=0).split(X, y)
                splits = [split[::-1] for split in quarters]
                line += "{:9.2%}{:7.2%}".format(*errors(compute(measure, X), y, splits, C=10))
            print(line, flush=True)


SECTIONS = {f.__name__: f for f in (distortion, ssim, hausdorff, usps, mpeg7, image_defaults)}

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(SECTIONS):
        sys.exit(f"No section {', '.join(sorted(unknown))}. Choose from {', '.join(SECTIONS)}.")
    for section in sys.argv[1:] or SECTIONS:
        SECTIONS[section]()
