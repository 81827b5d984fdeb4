"""Quantizes a 16-bit GGUF model to Q4_K_M, with the tensors that llama-quantize would write.

After `pip install ".[gguf]"`, run `python examples/gguf_model.py model-f16.gguf model-q4.gguf`.
"""

import argparse
import math
from pathlib import Path

import gguf
import ml_dtypes
import numpy as np
from gguf import GGMLQuantizationType as Type

from opbench import kernels

# llama-quantize has further rules for other architectures, and for mixtures of experts.
ARCHITECTURES = ("gpt2", "llama", "qwen2", "qwen3")
FLOATS = {Type.F32: np.float32, Type.F16: np.float16, Type.BF16: ml_dtypes.bfloat16}
FOR_OTHER_ROWS = {Type.Q4_K: Type.Q5_0, Type.Q5_K: Type.Q5_1, Type.Q6_K: Type.Q8_0}
VALUES_AT_ONCE = 2**22


def architecture_of(model):
    field = model.get_field("general.architecture")
    return field and field.contents()


def setting(model, name, default=None):
    field = model.get_field(f"{architecture_of(model)}.{name}")
    return default if field is None else field.contents()


def read(path):
    try:
        model = gguf.GGUFReader(path)
    except (IndexError, KeyError, ValueError) as error:
        raise ValueError(f"it is not a whole GGUF file ({error})") from None
    if architecture_of(model) not in ARCHITECTURES or setting(model, "expert_count", 0) > 1:
        raise ValueError(f"it must be a model without experts, one of {', '.join(ARCHITECTURES)}")
    if setting(model, "block_count") is None:
        raise ValueError("it has no block_count")
    if model.byte_order != "I" or model.get_field("split.count"):
        raise ValueError("it must be one file, in this machine's byte order")
    for tensor in model.tensors:
        if tensor.tensor_type not in FLOATS:
            raise ValueError(f"{tensor.name} is already {tensor.tensor_type.name}")
    return model


def is_70b(model):
    heads, architecture = setting(model, "attention.head_count"), architecture_of(model)
    shares_heads = setting(model, "attention.head_count_kv", heads) != heads
    is_large = architecture == "qwen2" or (architecture == "llama" and shares_heads)
    return is_large and setting(model, "block_count") == 80


def type_for(model, tensor):
    """Q4_K_M is Q4_K, with more bits for the tensors that suffer most."""
    name, length, layers = tensor.name, int(tensor.shape[0]), setting(model, "block_count")
    is_matrix = name.endswith("weight") and tensor.n_elements > length
    if not is_matrix or name.endswith("_norm.weight") or name == "position_embd.weight":
        return tensor.tensor_type
    has_output = any(each.name == "output.weight" for each in model.tensors)
    wanted = (
        Type.Q6_K if name == ("output" if has_output else "token_embd") + ".weight" else Type.Q4_K
    )
    if name.endswith(("attn_v.weight", "attn_qkv.weight", "ffn_down.weight")):
        layer = int(name.split(".")[1])
        if not layers // 8 <= layer < 7 * layers // 8 or (layer - layers // 8) % 3 == 2:
            wanted = Type.Q6_K
        elif is_70b(model) and "attn" in name:
            wanted = Type.Q5_K
    return wanted if length % 256 == 0 else FOR_OTHER_ROWS[wanted] if length % 32 == 0 else Type.F16


def converted(source, tensor, type):
    """The tensor's new bytes. Reading a few rows at a time keeps the input out of memory."""
    length, parts = int(tensor.shape[0]), []
    step = math.ceil(VALUES_AT_ONCE / length) * length
    source.seek(tensor.data_offset)
    for done in range(0, tensor.n_elements, step):
        count = min(step, tensor.n_elements - done)
        rows = np.fromfile(source, FLOATS[tensor.tensor_type], count).reshape(-1, length)
        try:
            rows = (
                rows.astype(FLOATS[type]) if type in FLOATS else kernels.quantize_gguf(rows, type)
            )
        except ValueError as error:
            raise ValueError(f"{tensor.name}: {error}") from None
        parts.append(rows.view(np.uint8))
    return np.concatenate(parts)


def write(source, model, target):
    writer = gguf.GGUFWriter(target, architecture_of(model))
    writer.data_alignment = int(model.alignment)
    replaced = (
        "GGUF.",
        "general.architecture",
        "general.file_type",
        "general.quantization_version",
    )
    for name, field in model.fields.items():
        if not name.startswith(replaced):
            writer.add_key_value(name, field.contents(), *field.types[:2])
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q4_K_M)
    types = [type_for(model, tensor) for tensor in model.tensors]
    for tensor, type in zip(model.tensors, types, strict=True):
        shape = gguf.quant_shape_to_byte_shape(tensor.shape[::-1].tolist(), type)
        writer.add_tensor_info(tensor.name, shape, np.dtype(np.uint8), math.prod(shape), type)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_ti_data_to_file()
    for tensor, type in zip(model.tensors, types, strict=True):
        writer.write_tensor_data(converted(source, tensor, type))
    writer.close()


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path, help="a GGUF file of F16, BF16 or F32 tensors")
    parser.add_argument("target", type=Path, help="the file to make, which must not exist")
    parser.add_argument("--threads", type=int, default=1)
    options = parser.parse_args(arguments)
    try:
        kernels.set_num_threads(options.threads)
        options.target.touch(exist_ok=False)
        try:
            with options.source.open("rb") as source:
                write(source, read(options.source), options.target)
        except BaseException:
            options.target.unlink()
            raise
    except (OSError, ValueError) as error:
        raise SystemExit(f"cannot quantize {options.source}: {error}") from None


if __name__ == "__main__":
    main()
