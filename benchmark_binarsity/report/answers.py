"""Which method to use, and what it costs, in a few sentences."""

import pandas as pd

from .results import score_of
from .tables import TIED, number, seconds


def for_prediction(rows: pd.DataFrame, cells: pd.DataFrame) -> str:
    score, best = score_of(rows), cells.iloc[0]["Method"]
    means = rows.groupby("solver_name")[["time", score.column]].mean()
    text = (
        f"{best} has the best {score.name}, {number(means.loc[best, score.column])}, "
        f"and takes {seconds(means.loc[best, 'time'])} to tune and fit."
    )
    tied = cells.loc[cells["Verdict"].str.startswith(TIED), "Method"].tolist()
    if tied:
        quickest = means.loc[[best, *tied], "time"].idxmin()
        text += f" These splits cannot tell it apart from {', '.join(tied)}."
        text += f" The quickest of them is {quickest}, at {seconds(means.loc[quickest, 'time'])}."
    elif len(cells) > 1 and rows["idx_rep"].nunique() == 1:
        text += " One split cannot say whether its lead is real."
    return text


def for_labels(rows: pd.DataFrame, cells: pd.DataFrame) -> str:
    """At the smallest K, and at the middle β."""
    winners = cells[cells["Verdict"] == "best"].set_index("Setting")
    ks, betas = (winners.filter(regex=f"^{sign}=[^,]*$", axis=0) for sign in "Kβ")
    sentences = []
    for setting, best in pd.concat([ks[:1], betas[len(betas) // 2 :][:1]]).iterrows():
        rivals = cells.loc[cells["Setting"] == setting, "Verdict"]
        within = " while keeping to the budget" * str(setting).startswith("β")
        sentences.append(
            f"At {setting}, {best['Method']} misses the fewest labels{within}, "
            f"and fits in {best['Fit']}."
        )
        if n_tied := (rivals == TIED).sum():
            sentences.append(f"These splits cannot tell it apart from {n_tied} more.")
    if sentences and rows["idx_rep"].nunique() == 1:
        sentences.append("One split cannot say whether a lead is real.")
    return " ".join(sentences)


ANSWERS = {"prediction": for_prediction, "multilabel": for_labels}
