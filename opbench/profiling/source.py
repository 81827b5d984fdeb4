"""Which model to profile, checked as far as it can be without importing it."""

from dataclasses import dataclass
from pathlib import Path

from ..errors import InputError, unknown
from ..profiled_models import BUNDLED_MODELS, CALIBRATION


@dataclass(frozen=True)
class Source:
    model: str  # a bundled name, or an absolute file.py:function
    engine: str | None = None
    weights: str | None = None
    images: str | None = None

    @property
    def name(self) -> str:
        """The same wherever the file is checked out."""
        return self.model if self.model in BUNDLED_MODELS else Path(self.model).name

    @property
    def file(self) -> str:
        """Empty for a bundled model."""
        return self.model.rpartition(":")[0]


def parse_source(
    model: str, engine: str | None, weights: str | None, images: Path | None
) -> Source:
    if (weights or images) and model != CALIBRATION:
        raise InputError(f"--weights and --images are for {CALIBRATION}")
    if images and not images.is_dir():
        raise InputError(f"{images}: no such folder")
    if model in BUNDLED_MODELS:
        return Source(model, engine, weights, str(images.resolve()) if images else None)
    file, colon, function = model.rpartition(":")
    if model.endswith(".py") or (colon and not function.isidentifier()):
        raise InputError(f"{model}: name the function that makes the model, as file.py:function")
    if not colon:
        raise InputError(f"{unknown('model', model, BUNDLED_MODELS)}; or give file.py:function")
    if not (file.endswith(".py") and Path(file).is_file()):
        raise InputError(f"{file}: no such Python file")
    return Source(f"{Path(file).resolve()}:{function}", engine)
