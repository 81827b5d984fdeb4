"""Quantizes every matrix of GPT-2, checks the bits against torchao's, and measures both.

After `pip install ".[torchao,pretrained]"`, run `python examples/gpt2.py uint4 nvfp4`.
"""

import argparse
from pathlib import Path

import torch

import opbench
from opbench import kernels

FORMATS = ["int8", "int4", "uint8", "uint4", "fp8_e4m3", "fp8_e5m2", "mxfp8", "mxfp4", "nvfp4"]
BLOCKS = {"int4": 32, "uint4": 32, "mxfp8": 32, "mxfp4": 32, "nvfp4": 16}  # Others take a row.


class QuantizeEveryMatrix(opbench.Benchmark):
    def setup(self, file: str, dtype: torch.dtype, format: str):
        from safetensors.torch import load_file

        self.matrices = {name: x.to(dtype) for name, x in load_file(file).items() if x.ndim == 2}
        self.format = format

    @opbench.variant
    def reference(self):
        from opbench.benchmarks._torchao import quantize  # It calls torchao's code for a format.

        return lambda: [
            quantize(x, self.format, BLOCKS.get(self.format, x.shape[-1]))
            for x in self.matrices.values()
        ]

    @opbench.variant
    def optimized(self):
        return lambda: [kernels.quantize_blocks(x, self.format) for x in self.matrices.values()]

    def check(self, variant, actual, expected):
        for name, ours, theirs in zip(self.matrices, actual, expected, strict=True):
            pairs = zip(bytes_of(ours), bytes_of(theirs), strict=True)
            assert all(torch.equal(*pair) for pair in pairs), f"{name} differs from torchao's"


def bytes_of(parts):
    return [part.flatten().view(torch.uint8) for part in parts if part is not None]


def row_of(file, dtype, format):
    case = {"file": [file], "dtype": dtype, "format": format}
    report = opbench.run(QuantizeEveryMatrix, set=case, processes=1, rounds=2, timeout=600)
    for result in report.results:
        if (result.status, result.check) != ("ok", "passed"):
            raise SystemExit(f"{format}, {result.variant}: {result.reason}")
    by_variant = {result.variant: result for result in report.results}
    theirs, ours = by_variant["reference"], by_variant["optimized"]
    return (
        f"| {format} | equal | {theirs.best_us / 1e3:,.0f} ms | {ours.best_us / 1e3:,.1f} ms "
        f"| {theirs.best_us / ours.best_us:.1f}x "
        f"| {theirs.peak_bytes / 2**20:,.0f} MiB | {ours.peak_bytes / 2**20:,.0f} MiB |"
    )


def main():
    from huggingface_hub import hf_hub_download

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("formats", nargs="*", help=f"any of {', '.join(FORMATS)}; by default, all")
    parser.add_argument("--dtype", choices=["bfloat16", "float32"], default="bfloat16")
    parser.add_argument("--file", type=Path, help="a safetensors file to use in place of GPT-2's")
    options = parser.parse_args()
    if unknown := set(options.formats) - set(FORMATS):
        parser.error(f"there is no format {unknown.pop()}; choose from {', '.join(FORMATS)}")
    file = str(options.file or hf_hub_download("openai-community/gpt2", "model.safetensors"))

    print(f"Every matrix as {options.dtype}, on one thread. A peak includes the results.\n")
    print("| format | bits | torchao | opbench | over torchao | torchao's peak | opbench's peak |")
    print("| --- | --- | --: | --: | --: | --: | --: |")
    for format in options.formats or FORMATS:
        print(row_of(file, options.dtype, format), flush=True)


if __name__ == "__main__":
    main()
