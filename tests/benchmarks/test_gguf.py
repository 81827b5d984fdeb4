"""The GGUF benchmarks' peers, and the example that quantizes a model."""

import os
import runpy
import subprocess
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from commands import REPOSITORY

import opbench
from opbench import kernels
from opbench.benchmarks.gguf_types import DequantizeGGUF, QuantizeGGUF

gguf = pytest.importorskip("gguf")
needs_ggml = pytest.mark.skipif(not os.environ.get("OPBENCH_TEST_GGML"), reason="make test-ggml")
quantize_file = runpy.run_path(str(REPOSITORY / "examples/gguf_model.py"))["main"]


@pytest.mark.parametrize(
    ("kind", "variant"),
    [
        (DequantizeGGUF, "gguf"),
        pytest.param(DequantizeGGUF, "ggml", marks=needs_ggml),
        pytest.param(QuantizeGGUF, "ggml", marks=needs_ggml),
    ],
)
def test_a_peer_passes_the_check_and_one_wrong_bit_fails_it(kind, variant):
    (benchmark := kind()).setup((2, 256), "Q5_K")
    expected, actual = benchmark.reference()(), getattr(benchmark, variant)()()
    benchmark.check(variant, actual, expected)
    expected.view(np.uint8)[1, 7] ^= 1
    with pytest.raises(AssertionError):
        benchmark.check(variant, actual, expected)


def test_without_llama_cpp_ggml_is_skipped(monkeypatch):
    monkeypatch.setenv("PATH", "")
    (benchmark := QuantizeGGUF()).setup((1, 32), "Q8_0")
    with pytest.raises(opbench.Skip, match="llama-quantize on the PATH"):
        benchmark.ggml()


def write_model(architecture="llama", layers=8, width=256, has_output=False, last=0.0):
    """Has the names that decide a tensor's type, with few rows. Returns the tensors."""
    writer, random = gguf.GGUFWriter("f16.gguf", architecture), np.random.default_rng(0)
    writer.add_block_count(layers)
    writer.add_context_length(8)
    writer.add_embedding_length(width)
    writer.add_head_count(4)
    writer.add_head_count_kv(2)
    writer.add_layer_norm_eps(1e-5)
    writer.add_layer_norm_rms_eps(1e-5)
    writer.add_token_list(["a", "é"])
    parts = ["attn_qkv"] if architecture == "gpt2" else ["attn_q", "attn_v"]
    names = [f"blk.{at}.{part}" for at in range(layers) for part in [*parts, "ffn_down"]]
    names += ["token_embd", "position_embd", *["output"] * has_output]
    tensors = {f"{name}.weight": random.standard_normal((3, width)).astype("f2") for name in names}
    tensors["token_embd.weight"][-1, -1] = last
    tensors["output_norm.weight"] = np.ones(width, np.float32)
    for name, x in tensors.items():
        if name == "blk.0.ffn_down.weight":
            tensors[name] = x.astype(ml_dtypes.bfloat16)
            writer.add_tensor(
                name, tensors[name].view("u1"), raw_dtype=gguf.GGMLQuantizationType.BF16
            )
        else:
            writer.add_tensor(name, x)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return tensors


def tensors_in(file):
    return {
        each.name: (each.tensor_type.name, each.shape.tolist(), each.data.tobytes())
        for each in gguf.GGUFReader(file).tensors
    }


@pytest.mark.parametrize(("width", "usual", "more"), [(256, "Q4_K", "Q6_K"), (96, "Q5_0", "Q8_0")])
def test_the_example_gives_some_tensors_more_bits_and_keeps_the_metadata(width, usual, more):
    given = write_model(width=width)
    quantize_file(["f16.gguf", "q4.gguf"])
    found = tensors_in("q4.gguf")
    with_more = {f"blk.{at}.{it}.weight" for at in (0, 3, 6, 7) for it in ("attn_v", "ffn_down")}
    kept = {"position_embd.weight": "F16", "output_norm.weight": "F32"}
    for name, x in given.items():
        type = kept.get(name, more if name in {*with_more, "token_embd.weight"} else usual)
        data = x if name in kept else kernels.reference.quantize_gguf(x, type)
        assert found[name] == (type, list(x.shape[::-1]), data.tobytes()), name
    fields = gguf.GGUFReader("q4.gguf").fields
    assert fields["tokenizer.ggml.tokens"].contents() == ["a", "é"]
    assert fields["general.file_type"].contents() == gguf.LlamaFileType.MOSTLY_Q4_K_M


@needs_ggml
@pytest.mark.parametrize("architecture", ["gpt2", "llama", "qwen2", "qwen3"])
@pytest.mark.parametrize(
    ("layers", "width", "has_output"),
    [(12, 256, False), (30, 96, True), (80, 256, True), (3, 512, True)],
)
def test_the_example_writes_llama_quantizes_tensors(architecture, layers, width, has_output):
    write_model(architecture, layers, width, has_output)
    quantize_file(["f16.gguf", "ours.gguf", "--threads=2"])
    subprocess.run(["llama-quantize", "f16.gguf", "theirs.gguf", "Q4_K_M"], check=True)
    ours, theirs = tensors_in("ours.gguf"), tensors_in("theirs.gguf")
    assert {name: it[0] for name, it in ours.items()} == {
        name: it[0] for name, it in theirs.items()
    }
    assert ours == theirs


@pytest.mark.parametrize("target", ["f16.gguf", "mine.txt"])
def test_the_example_never_writes_over_a_file(target):
    write_model()
    Path("mine.txt").write_text("mine")
    before = Path(target).read_bytes()
    with pytest.raises(SystemExit, match="File exists"):
        quantize_file(["f16.gguf", target])
    assert Path(target).read_bytes() == before


def cut_to(size):
    write_model()
    os.truncate("f16.gguf", size)


def already_quantized():
    write_model()
    quantize_file(["f16.gguf", "first.gguf"])
    os.replace("first.gguf", "f16.gguf")


@pytest.mark.parametrize(
    ("prepare", "message"),
    [
        (lambda: None, "No such file"),
        (lambda: Path("f16.gguf").write_text("some text"), "not a whole GGUF file"),
        (lambda: cut_to(100), "not a whole GGUF file"),
        (lambda: cut_to(20_000), "not a whole GGUF file"),
        (lambda: write_model("falcon"), "one of gpt2, llama"),
        (lambda: write_model(last=np.inf), "token_embd.weight: GGUF cannot hold NaN or infinity"),
        (already_quantized, "is already Q4_K"),
    ],
)
def test_the_example_names_a_bad_source_and_leaves_nothing(prepare, message):
    prepare()
    with pytest.raises(SystemExit, match=message):
        quantize_file(["f16.gguf", "q4.gguf"])
    assert not Path("q4.gguf").exists()
