"""Tells recorded suites and models from the other paths that a user gave."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ...errors import InputError
from ..catalogue import Source


class ModelPath(NamedTuple):
    """A path of the form file.py:function."""

    file: Path
    function: str

    @property
    def name(self) -> str:
        """It is the same wherever the file is checked out."""
        return f"{self.file.name}:{self.function}"

    def source(self, backward: bool) -> Source:
        if not self.file.is_file():
            raise InputError(f"{self.file}: no such Python file")
        return Source("model", str(self.file.resolve()), self.function, backward)


def model_in(path: Path) -> ModelPath | None:
    file, _, function = str(path).rpartition(":")
    is_model = file.endswith(".py") and function.isidentifier()
    return ModelPath(Path(file), function) if is_model else None


def file_in(path: Path) -> Path:
    """What must exist for the path to be used."""
    return model.file if (model := model_in(path)) else path


def models_among(paths: Sequence[Path]) -> list[ModelPath]:
    return list(dict.fromkeys(filter(None, map(model_in, paths))))
