"""Names the kind of defect that a cause looks like, from the table in `defects.toml`."""

import re
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

Facts = Mapping[str, str]


@dataclass(frozen=True, eq=False)
class DefectKind:
    name: str
    symptom: str
    remedy: str
    when: list[Facts]
    certain: bool = False

    @property
    def label(self) -> str:
        return self.name if self.certain else f"likely {self.name}"

    def fits(self, facts: Facts) -> bool:
        return any(
            all(name in facts and re.search(pattern, facts[name]) for name, pattern in patterns.items())
            for patterns in self.when
        )


def defect_of(evidence: Sequence[Facts]) -> DefectKind | None:
    return next((defect for defect in _defects() if all(map(defect.fits, evidence))), None)


@cache
def _defects() -> list[DefectKind]:
    table = tomllib.loads(files(__package__).joinpath("defects.toml").read_text(encoding="utf-8"))
    return [DefectKind(name, **fields) for name, fields in table.items()]
