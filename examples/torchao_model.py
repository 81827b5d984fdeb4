"""Quantizes a language model with torchao's `quantize_` and with ours, and compares the two.

After `pip install ".[torchao]" transformers`, run `python examples/torchao_model.py int8 nvfp4`.
"""

import argparse
import copy
import time

import torch
from torchao import quantization as ao
from torchao.prototype.mx_formats import inference_workflow as mx

from opbench import kernels

CONFIGS = {
    "int8": ao.Int8WeightOnlyConfig(),
    "int4": ao.IntxWeightOnlyConfig(torch.int4, ao.PerGroup(32)),
    "fp8": ao.Float8WeightOnlyConfig(),
    "mxfp8": mx.MXDynamicActivationMXWeightConfig(kernel_preference=mx.KernelPreference.EMULATED),
    "nvfp4": mx.NVFP4WeightOnlyConfig(),
}


def quantized(quantize_, model, config):
    """Returns a quantized copy, and the seconds that quantizing took."""
    # The copy shares the weights, which quantizing replaces and never writes.
    model = copy.deepcopy(model, {id(each): each for each in model.parameters()})
    start = time.perf_counter()
    quantize_(model, config)
    return model, time.perf_counter() - start


def bytes_of(model):
    for weight in model.parameters():
        parts = [each for _, each in sorted(vars(weight).items()) if torch.is_tensor(each)]
        yield from (each.detach().flatten().view(torch.uint8) for each in parts or [weight])


@torch.no_grad()
def continued(model, tokens):
    """torchao's MX tensors cannot take the sliced input that `generate` gives the last layer."""
    for _ in range(4):
        tokens = torch.cat([tokens, model(tokens).logits[:, -1:].argmax(-1)], 1)
    return tokens


def row_of(name, model, prompt, rounds):
    times = [], []
    for _ in range(rounds):
        models = []
        for quantize_, seconds in zip(
            (ao.quantize_, kernels.weights.quantize_), times, strict=True
        ):
            result, taken = quantized(quantize_, model, CONFIGS[name])
            models.append(result)
            seconds.append(taken)
    if not all(torch.equal(*pair) for pair in zip(*map(bytes_of, models), strict=True)):
        raise SystemExit(f"{name}: the tensors differ from torchao's")
    if not torch.equal(*(continued(each, prompt.input_ids) for each in models)):
        raise SystemExit(f"{name}: the generated text differs from torchao's")
    theirs, ours = (min(seconds) * 1e3 for seconds in times)
    return f"| {name} | equal | {theirs:,.0f} ms | {ours:,.0f} ms | {theirs / ours:.1f}x |"


def main():
    from transformers import AutoModelForCausalLM, AutoTokenizer

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("configs", nargs="*", help=f"any of {', '.join(CONFIGS)}; by default, all")
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--rounds", type=int, default=3, choices=range(1, 100), metavar="N")
    options = parser.parse_args()
    if unknown := set(options.configs) - set(CONFIGS):
        parser.error(f"there is no config {unknown.pop()}; choose from {', '.join(CONFIGS)}")
    torch.set_num_threads(1)
    model = AutoModelForCausalLM.from_pretrained(
        options.model, dtype=torch.bfloat16, use_kernels=False
    )
    prompt = AutoTokenizer.from_pretrained(options.model)("Paris is the", return_tensors="pt")

    print(f"{options.model} as bfloat16, on one thread, the best of {options.rounds}.\n")
    print("| config | tensors and text | torchao | opbench | over torchao |")
    print("| --- | --- | --: | --: | --: |")
    for name in options.configs or CONFIGS:
        print(row_of(name, model, prompt, options.rounds), flush=True)


if __name__ == "__main__":
    main()
