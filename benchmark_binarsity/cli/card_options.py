"""The flags of `fit` and `predict` that ask for a scorecard, and set its scale."""

from dataclasses import dataclass
from typing import Any

import click

from .options import group_of

card_flags = group_of(
    click.option("--points", is_flag=True, help="For two classes: give a scorecard's points."),
    click.option(
        "--against", metavar="CLASS", help="The class that more points mean less of, such as Bad."
    ),
    click.option("--scale-points", type=float, help="The points at --scale-odds. Default: 600."),
    click.option("--scale-odds", type=float, help="Against that class. Default: 50, for 50 to 1."),
    click.option("--pdo", type=float, help="The points that double the odds. Default: 20."),
)


@dataclass(frozen=True)
class CardFlags:
    points: bool = False
    against: str | None = None
    scale_points: float | None = None
    scale_odds: float | None = None
    pdo: float | None = None

    @property
    def are_given(self) -> bool:
        return self != CardFlags()

    def settings(self, classes: list[Any], saved: dict[str, Any]) -> dict[str, Any]:
        """As a model's `source` holds them. The flags overrule those that were saved."""
        from ..models.scorecard.scale import PointScale

        given = {"points": self.scale_points, "odds": self.scale_odds, "pdo": self.pdo}
        settings = saved | {name: value for name, value in given.items() if value is not None}
        against = self._class(classes, settings.pop("against", None))
        return vars(PointScale(**settings)) | {"against": against}

    def _class(self, classes: list[Any], saved: Any) -> Any:
        from ..models.scorecard.scale import are_flags

        choices = f"{str(classes[0])!r} or {str(classes[1])!r}"
        if self.against is None:
            if saved is None and not are_flags(classes):
                raise ValueError(
                    "A scorecard gives fewer points to the class that it guards against. "
                    f"Name that class with --against: {choices}."
                )
            return classes[1] if saved is None else saved
        for spelled in (str, lambda label: str(label).strip().casefold()):
            matches = [label for label in classes if spelled(label) == spelled(self.against)]
            if len(matches) == 1:
                return matches[0]
        raise ValueError(f"--against must be {choices}, not {self.against!r}.")
