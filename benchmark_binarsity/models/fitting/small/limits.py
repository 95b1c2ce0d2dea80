"""The limits on a small model's size, and the checks that they can hold."""

import warnings
from dataclasses import dataclass

import numpy as np

from ....core.penalties import STAR
from ....optim.cut_moves import Blocks
from ....optim.cut_search import Limits
from ...fitted.model import FittedModel
from ..training import Binned


@dataclass(frozen=True)
class SizeLimits(Limits):
    max_jumps: float = np.inf
    min_region_share: float = 0.0
    is_auto: bool = False  # only as many jumps as the data supports


def blocks_of(binned: Binned, min_share: float) -> Blocks:
    starts, kinds, directions, _ = binned.penalty
    shares = binned.own_counts / binned.counts[binned.binning.span(0)].sum()
    # The sums of shares are rounded, and no region may be empty.
    least = max(min_share - 1e-12, shares[shares > 0].min() / 2)
    is_given = np.isin(np.arange(len(kinds)), list(binned.settings.cuts))
    # To the limits on features and regions, a special value is no part of its feature.
    is_special = binned.is_special
    features = np.where(is_special, len(binned.binning.features), binned.block_features)
    jumps, log_choices = np.where(is_special, 0, 1), np.zeros(len(kinds))
    of_blocks = features, directions, kinds == STAR, is_given | is_special, jumps, log_choices
    return Blocks(starts, *of_blocks, shares, least)


def _can_cut(binned: Binned, min_share: float) -> bool:
    blocks = blocks_of(binned, min_share)
    for block in np.flatnonzero(blocks.jumps):
        shares = blocks.shares[blocks.starts[block] : blocks.starts[block + 1]]
        below = (np.sort(shares) if blocks.has_levels[block] else shares).cumsum()
        if (np.minimum(below, below[-1] - below) >= blocks.min_share).any():
            return True
    return False


def _check_given_cuts(binned: Binned, limits: SizeLimits) -> None:
    cuts = {index: len(edges) for index, edges in binned.settings.cuts.items() if len(edges)}
    blocks = blocks_of(binned, 0.0)
    shares = blocks.shares[np.repeat(blocks.is_given & ~binned.is_special, np.diff(blocks.starts))]
    needed = {
        "max_jumps": sum(cuts.values()) * binned.rows.n_outputs,
        "max_features": len(cuts),
        "max_regions": max(cuts.values(), default=0) + 1,
    }
    for name, least in needed.items():
        if getattr(limits, name) < least:
            raise ValueError(
                f"The given cuts need {name}={least} at least. Raise it, or drop some."
            )
    if cuts and shares.min() < limits.min_region_share - 1e-12:
        raise ValueError(
            f"The given cuts make a region with {shares.min():.2%} of the rows, below "
            f"min_region_share={limits.min_region_share:g}. Lower it, or drop a cut."
        )


def check_limits(binned: Binned, limits: SizeLimits) -> None:
    _check_given_cuts(binned, limits)
    if not isinstance(pairs := binned.settings.pairs, int):
        with_cuts = {index for index, edges in binned.settings.cuts.items() if len(edges)}
        if (least := len(with_cuts.union(*pairs))) > limits.max_features:
            raise ValueError(
                f"The named pairs and any given cuts need max_features={least} at least. "
                "Raise it, or drop a pair."
            )
    if limits.max_jumps and _can_cut(binned, 0.0) and not _can_cut(binned, limits.min_region_share):
        raise ValueError(
            f"No feature can be cut into regions that each hold min_region_share="
            f"{limits.min_region_share:g} of the rows. Lower it, or set max_jumps=0."
        )


def warn_of_pairs_left_out(model: FittedModel, named: list[tuple[int, int]]) -> None:
    found = {pair.features for output in model.outputs for pair in output.pairs}
    names = [feature.name for feature in model.binning.features]
    if left_out := [f"{names[a]} × {names[b]}" for a, b in named if (a, b) not in found]:
        warnings.warn(
            f"The model has no effect of {', '.join(left_out)}: within the limits on its size, no "
            "rectangle there gained enough for its two jumps.",
            stacklevel=2,
        )


def warn_of_outputs_left_out(model: FittedModel, limits: SizeLimits) -> None:
    outputs = model.outputs
    left_out = [k for k, output in enumerate(outputs) if not output.n_jumps]
    if left_out and 0 < limits.max_jumps <= sum(output.n_jumps for output in outputs):
        names = left_out if model.classes is None else model.classes[left_out].tolist()
        warnings.warn(
            f"max_jumps={limits.max_jumps} counts the jumps of all {len(outputs)} classes or "
            f"labels together, and left none for {names}. Raise it.",
            stacklevel=2,
        )
