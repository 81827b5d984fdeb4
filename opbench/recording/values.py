"""A storage's values on their way into a suite, and out of it again."""

import random
from collections.abc import Iterator, Sequence

import torch

from ..suite.benchmark import Skip
from ..suite.recorded.values_file import DTYPES, Array
from ..worker.arrays import raw_bytes

SAMPLE_SIZE = 1024

_CODES = {getattr(torch, name): code for code, (name, _) in DTYPES.items()}
_NARROWER = (torch.int8, torch.int16, torch.int32)
# Drawn values repeat after this many. It is a prime, so that the rows of a matrix differ.
_PERIOD = 65_521
_PIECE = 2**17
# One denormal weight can cost as much as a thousand ordinary ones.
_LEAST_DENORMAL_SHARE = 1e-5


def torch_constant(name: str) -> object:
    """A dtype, a layout, a memory format or a quantization scheme."""
    found = vars(torch).get(name)
    if type(found).__name__ not in ("dtype", "layout", "memory_format", "qscheme"):
        raise Skip(f"torch {torch.__version__} has no {name}")
    return found


def has_denormals(tensor: torch.Tensor) -> bool:
    """Half floats are widened to compute, so their denormals cost nothing."""
    if tensor.dtype not in (torch.float32, torch.float64, torch.bfloat16) or tensor.is_meta:
        return False
    count, total, tiny = 0, 0, torch.finfo(tensor.dtype).tiny
    for sizes in _sizes_in(tensor):
        total += len(sizes)
        if sizes.min() < tiny or sizes.max().isnan():
            count += int(torch.count_nonzero((sizes < tiny) & (sizes > 0)))
    return count > _LEAST_DENORMAL_SHARE * total


def has_extremes(tensor: torch.Tensor) -> bool:
    """Whether it has values that are not finite, or are as large as those of a mask."""
    if not tensor.is_floating_point() or tensor.itemsize < 2 or tensor.is_meta:
        return False
    return not all(sizes.max() < torch.finfo(tensor.dtype).max / 2 for sizes in _sizes_in(tensor))


def _sizes_in(tensor: torch.Tensor) -> Iterator[torch.Tensor]:
    """Absolute values, in pieces that fit a cache. A value that is broadcast counts once."""
    if tensor.numel():
        axes = sorted(zip(tensor.stride(), tensor.shape, strict=True), reverse=True)
        shape = [length if step else 1 for step, length in axes]
        flat = tensor.detach().as_strided(shape, [step for step, _ in axes]).reshape(-1)
        yield from (piece.abs() for piece in flat.split(_PIECE))


def sample_of(flat: torch.Tensor, tensors: Sequence[torch.Tensor], start: int) -> torch.Tensor:
    """Some values of these tensors. `flat` is their storage from `start` on."""
    chance, places = torch.Generator().manual_seed(0), []
    for tensor in tensors:
        place = torch.full([SAMPLE_SIZE], int(tensor.storage_offset()) - start, device="cpu")
        for length, step in zip(tensor.shape, tensor.stride(), strict=True):
            place += step * torch.randint(length, [SAMPLE_SIZE], generator=chance, device="cpu")
        places.append(place)
    return _taken(flat, torch.cat(places)[:: len(tensors)])


def stored(flat: torch.Tensor) -> Array:
    """Integers take the narrowest type that holds them, which makes most indices a quarter."""
    if flat.dtype in (torch.int32, torch.int64):
        low, high = map(int, flat.aminmax())
        fitting = (
            it for it in _NARROWER if torch.iinfo(it).min <= low <= high <= torch.iinfo(it).max
        )
        flat = flat.to(next(fitting, flat.dtype))
    return Array(_CODES.get(flat.dtype, "U8"), bytes(raw_bytes(flat)))


def filled(array: Array | None, dtype: torch.dtype, size: int, seed: int) -> torch.Tensor:
    """No arithmetic is done on the values, so every torch and every CPU makes the same ones."""
    flat = torch.empty(size * dtype.itemsize, dtype=torch.uint8, device="cpu")
    if array is None or not size:
        return flat.zero_().view(dtype) if size else torch.empty(0, dtype=dtype, device="cpu")
    known = torch.frombuffer(bytearray(array.data), dtype=getattr(torch, DTYPES[array.code][0]))
    known = known.view(dtype) if array.code == "U8" else known.to(dtype)
    if len(known) != size:
        draws = bytearray(random.Random(seed).randbytes(4 * _PERIOD))
        known = _taken(known, torch.frombuffer(draws, dtype=torch.int32).long() % len(known))
    block = known.view(torch.uint8)
    repeats, rest = divmod(len(flat), len(block))
    flat[: len(flat) - rest].view(repeats, len(block)).copy_(block)
    flat[len(flat) - rest :].copy_(block[:rest])
    return flat.view(dtype)


def _taken(flat: torch.Tensor, places: torch.Tensor) -> torch.Tensor:
    """It goes through bytes, since not every dtype can be indexed."""
    rows = flat.view(torch.uint8).view(-1, flat.itemsize)
    return rows[places.to(flat.device)].view(-1).view(flat.dtype)
