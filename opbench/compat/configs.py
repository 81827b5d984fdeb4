"""operator_benchmark's configs: each is a sequence of one-key dicts, one with the tags."""

import importlib
import itertools
import random
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

Config = Sequence[Mapping[str, Any]]

_THEIR_SEED = 2**32 - 1


class JoinedTags(str):
    """Reads as operator_benchmark's "short_long", and also matches each of its parts."""

    parts: tuple[str, ...] = ()


def _tags_entry(tags: str | Iterable[str]) -> dict[str, JoinedTags]:
    parts = (tags,) if isinstance(tags, str) else tuple(tags)
    joined = JoinedTags("_".join(parts))
    joined.parts = parts
    return {"tags": joined}


def _entries(axes: Mapping[str, Iterable[Any]]) -> list[list[dict[str, Any]]]:
    return [[{name: value} for value in values] for name, values in axes.items()]


def _cross(axes: Mapping[str, Iterable[Any]]) -> list[Config]:
    return list(itertools.product(*_entries(axes)))


def cross_product(*axes: Iterable[Any]) -> list[tuple[Any, ...]]:
    return list(itertools.product(*axes))


def cross_product_configs(**axes: Iterable[Any]) -> list[Config]:
    return _cross(axes)


def generate_configs(*, sample_func: Callable[..., Any], **axes: Iterable[Any]) -> Any:
    return sample_func(*_entries(axes))


def config_list(
    *,
    attr_names: Sequence[str],
    attrs: Iterable[Sequence[Any]],
    tags: Iterable[str],
    cross_product_configs: Mapping[str, Iterable[Any]] | None = None,
    **_ignored: Any,
) -> list[Config]:
    crossed, tagged = _cross(cross_product_configs or {}), _tags_entry(tags)
    return [
        [*({name: value} for name, value in row.items()), tagged, *rest]
        for row in op_list(attr_names=attr_names, attrs=attrs)
        for rest in crossed
    ]


def op_list(
    *, attr_names: Sequence[str], attrs: Iterable[Sequence[Any]], **_ignored: Any
) -> list[dict[str, Any]]:
    """A row may be short, and leave the rest to `init`'s defaults."""
    rows = [list(row) for row in attrs]
    if too_long := [row for row in rows if len(row) > len(attr_names)]:
        raise ValueError(f"the row {too_long[0]} has more values than attr_names has names")
    return [dict(zip(attr_names, row, strict=False)) for row in rows]


def attr_probs(**weights: Sequence[float]) -> dict[str, Sequence[float]]:
    return weights


def random_sample_configs(
    *,
    probs: Mapping[str, Sequence[float]],
    total_samples: int,
    tags: Iterable[str],
    **axes: Sequence[Any],
) -> list[Config]:
    """Seeded, since every process and every run must draw the same cases."""
    chance, tagged = random.Random(0), _tags_entry(tags)
    return [
        [*({name: chance.choices(axes[name], probs[name])[0]} for name in axes), tagged]
        for _ in range(total_samples)
    ]


def get_n_rand_nums(min_val: int, max_val: int, n: int) -> list[int]:
    return random.Random(_THEIR_SEED).sample(range(min_val, max_val), n)


def numpy_random(dtype: Any, *shape: int) -> Any:
    return importlib.import_module("numpy").random.random(shape).astype(dtype)


def split_config(config: Config) -> tuple[dict[str, Any], list[str]]:
    """The arguments of `init`, and the tags."""
    values = {name: value for entry in config for name, value in entry.items()}
    tags = values.pop("tags", "short")
    if not isinstance(tags, str):
        return values, list(map(str, tags))
    return values, list(dict.fromkeys([*getattr(tags, "parts", ()), str(tags)]))
