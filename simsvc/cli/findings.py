"""The sections of an evaluation and of a comparison."""

import textwrap
from functools import partial

import pandas as pd

import simsvc
from similarities.objects import object_array
from simsvc.cli.data import Data
from simsvc.cli.sections import Mistake, Section, Table
from simsvc.evaluation import Evaluation
from simsvc.evaluation.result import as_percent, figure, records, with_intervals

MOST_MISTAKES = 24


def evaluation(result: Evaluation, data: Data) -> list[Section]:
    """Only the first has text, as a terminal shows the gist."""
    figures = [
        ("confusion", "What each class was taken for. Mistakes lie off the diagonal."),
        ("roc", "Each class against the rest, on held-out objects. The dotted line is guessing."),
    ]
    if test := result.permutation_test:
        figures.append(("null_distribution", f"True and shuffled labels, under {test.tested}."))
    caption = f"On held-out objects of {len(result.split_errors)} splits, with 95% intervals"
    by_class = as_percent(result.by_class.sort_values("recall", kind="stable"))
    return [
        Section(
            "",
            repr(result),
            result.to_dict(),
            [Table.of(with_intervals(result.scores).rename(columns=_spaced), caption)],
            lead=result.finding,
            notes=result.notes,
            figures=[(words, partial(_plot, name, result)) for name, words in figures],
        ),
        _mistakes(result, data),
        Section("By class", "", {}, [Table.of(by_class, "The hardest first")]),
    ]


def methods(result: Evaluation) -> Section:
    return Section("Methods", "", {}, paragraph=result.methods)


def comparison(table: pd.DataFrame) -> Section:
    lead, ranks = table.columns[3], table.sort_values(table.columns[3], ascending=False).index
    level = [name for name in ranks[1:] if not table.loc[name, "p_value"] <= 0.05]
    finding = f"The best {_spaced(lead)} is that of {ranks[0]}. " + (
        f"Not clearly behind it (p > 0.05): {', '.join(level)}."
        if level
        else "All others are clearly behind it (p ≤ 0.05)."
    )
    if not table["beats_guessing"].any():
        finding = f"No skill is shown: none is clearly better than guessing. {finding}"
    shown = with_intervals(table).assign(
        **{
            "1-NN": table["nearest_neighbor"].map(partial(figure, "error")),
            "negative": table["negative_fraction"].map(partial(figure, "error")),
            "measure s": table["measure_seconds"].map("{:.1f}".format),
            "fit s": table["fit_seconds"].map("{:.2f}".format),
            "p": table["p_value"].map(partial(figure, "p")),
        }
    )
    key = (
        "Intervals are 95%. 1-NN is the nearest neighbor's error, and negative the negative share "
        "of the eigenvalues. The seconds are for the matrix, and for one split. p is of a paired "
        "test against the best."
    )
    short = shown.rename(index=lambda name: name if len(name) <= 36 else name[:35] + "…")
    text = [textwrap.fill(finding, 100), short.to_string(line_width=120), textwrap.fill(key, 100)]
    data = {"comparison": records(table.rename_axis("name")), "finding": finding}
    tables = [Table.of(shown.rename(columns=_spaced))]
    return Section("", "\n\n".join(text), data, tables, lead=finding, paragraph=key)


def _mistakes(result: Evaluation, data: Data) -> Section:
    wrong, title = result.often_wrong, "Mistakes"
    if not len(wrong):
        return Section(title, "", {}, paragraph="No held-out object was ever wrong.")
    first = wrong[:MOST_MISTAKES].join(result.predictions[["nearest", "nearest_label"]])
    first = first.astype(object).where(first.notna(), None)
    words = f"{len(wrong)} of {len(result.predictions)} objects were wrong at least once. "
    words += (
        f"These are the {len(first)} most often wrong, each"
        if len(first) < len(wrong)
        else "Each is"
    )
    words += " beside its nearest training object. Look here first for wrong labels."
    if data.source.choices["layout"] == "images":
        images = dict(zip(data.ids, data.values, strict=True))
        pictured = first.assign(
            image=object_array([images[name] for name in first.index]),
            nearest_image=object_array([images.get(name) for name in first["nearest"]]),
        )
        cards = list(map(Mistake._make, pictured.itertuples()))
        return Section(title, "", {}, paragraph=words, mistakes=cards)
    first["wrong"] = [f"{row.wrong} of {row.tested}" for row in first.itertuples()]
    table = first.drop(columns="tested").fillna("–").rename(columns=_spaced)
    return Section(title, "", {}, [Table.of(table)], paragraph=words)


def _plot(name: str, result: Evaluation, ax: object) -> None:
    getattr(simsvc.plots, name)(result, ax=ax)  # Matplotlib is imported only for a page


def _spaced(name: str) -> str:
    return name.replace("_", " ").replace("roc auc", "AUC")
