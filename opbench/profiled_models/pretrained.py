"""Real weights from Hugging Face or a file, and real images, prepared as for ImageNet."""

from pathlib import Path

import numpy as np
import torch

from ..errors import InputError, import_extra

MOST_IMAGES = 32  # every activation of each is kept, to replay to the observers: 10 MB an image

_WEIGHTS_FILE = "model.safetensors"
_SIDE, _CROPPED_SHARE = 224, 0.95
_MEAN, _SPREAD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".webp", ".tif", ".tiff")


def load_weights(network: torch.nn.Module, source: str) -> None:
    file = Path(source, _WEIGHTS_FILE) if Path(source).is_dir() else Path(source)
    load_file = import_extra("safetensors.torch", "pretrained").load_file
    download = (
        None if file.is_file() else import_extra("huggingface_hub", "pretrained").hf_hub_download
    )
    try:
        weights = load_file(download(source, _WEIGHTS_FILE) if download else file)
    except Exception as error:  # these libraries share no class of error
        cause = " ".join(str(error).split())[:200]
        raise InputError(f"cannot load the weights {source}: {cause}") from None
    try:
        network.load_state_dict(weights)
    except RuntimeError:
        raise InputError(f"{source} does not hold the weights of a ResNet-18") from None


def load_images(folder: str) -> torch.Tensor:
    files = sorted(file for file in Path(folder).rglob("*") if file.suffix.lower() in _SUFFIXES)
    files = [file for file in files if not file.name.startswith(".")]
    if not files:
        raise InputError(f"{folder}: it holds no image ({', '.join(_SUFFIXES)})")
    # Evenly spaced, since a data set's folder is sorted by class.
    count = min(len(files), MOST_IMAGES)
    pixels = np.stack([_pixels_of(files[index * len(files) // count]) for index in range(count)])
    normalized = ((pixels / 255 - _MEAN) / _SPREAD).astype(np.float32)
    return torch.from_numpy(normalized).permute(0, 3, 1, 2).contiguous()


def _pixels_of(file: Path) -> np.ndarray:
    image, operations = (
        import_extra(f"PIL.{name}", "pretrained") for name in ("Image", "ImageOps")
    )
    try:
        with image.open(file) as opened:
            upright = operations.exif_transpose(opened).convert("RGB")
    except (OSError, ValueError, image.DecompressionBombError) as error:
        raise InputError(f"cannot read the image {file}: {error}") from None
    return np.asarray(operations.fit(upright, (_SIDE, _SIDE), bleed=(1 - _CROPPED_SHARE) / 2))
