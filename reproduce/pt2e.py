"""Times the observers while ResNet-18 is calibrated through PT2E: torchao's, then ours.

Run it as `python -m reproduce.pt2e`. The clock runs inside a real calibration, so each observer
finds its input, and the caches, as the layer before it left them.
"""

import argparse
import copy
import dataclasses
import time
from collections import Counter
from collections.abc import Callable
from typing import Any

import torch
from torchao.quantization import pt2e as torchaos
from torchao.quantization.pt2e.quantize_pt2e import convert_pt2e, prepare_pt2e
from torchao.quantization.pt2e.quantizer import x86_inductor_quantizer as x86

from opbench.kernels import pt2e as ours
from opbench.profiled_models.pretrained import load_images, load_weights
from opbench.profiled_models.resnet import ResNet18

IN_OBSERVERS, WHOLE = "all the time in observers", "the whole calibration"


def prepare(network: torch.nn.Module, image: torch.Tensor, library: Any) -> Any:
    """With X86InductorQuantizer's default config, and that library's observers in it."""

    def observed_by(spec: Any, observer: Any) -> Any:
        factory = observer.with_args(**spec.observer_or_fake_quant_ctr.p.keywords)
        return dataclasses.replace(spec, observer_or_fake_quant_ctr=factory)

    default = x86.get_default_x86_inductor_quantization_config()
    activation = observed_by(default.input_activation, library.HistogramObserver)
    config = dataclasses.replace(
        default,
        input_activation=activation,
        output_activation=activation,
        weight=observed_by(default.weight, library.PerChannelMinMaxObserver),
    )
    exported = torch.export.export(copy.deepcopy(network), (image,)).module()
    return prepare_pt2e(exported, x86.X86InductorQuantizer().set_global(config))


def observers_of(model: Any) -> list[Any]:
    return [module for module in model.modules() if isinstance(module, torchaos.ObserverBase)]


def calibrate(model: Any, images: torch.Tensor) -> Counter[str]:
    """Returns the nanoseconds that each part took."""
    spent: Counter[str] = Counter()

    def timed(part: str, function: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any) -> Any:
            start = time.perf_counter_ns()
            result = function(*arguments)
            spent[part] += time.perf_counter_ns() - start
            return result

        return call

    observers = observers_of(model)
    for observer in observers:
        observer.forward = timed(f"{type(observer).__name__}, observing", observer.forward)
    start = time.perf_counter_ns()
    with torch.no_grad():
        for image in images.split(1):
            model(image)
    for observer in observers:
        timed(f"{type(observer).__name__}, choosing", observer.calculate_qparams)()
    whole = time.perf_counter_ns() - start
    for observer in observers:
        del observer.forward
    return Counter({**spent, IN_OBSERVERS: spent.total(), WHOLE: whole})


def describe_agreement(theirs: Any, mine: Any) -> str:
    pairs = zip(observers_of(theirs), observers_of(mine), strict=True)
    gaps = [(b.calculate_qparams()[0] / a.calculate_qparams()[0] - 1).abs().max() for a, b in pairs]
    graphs = [[node.target for node in convert_pt2e(each).graph.nodes] for each in (theirs, mine)]
    if graphs[0] != graphs[1]:
        raise SystemExit("The converted graphs differ.")
    return (
        f"The converted graphs are the same. {sum(gap == 0 for gap in gaps)} of {len(gaps)} "
        f"observers choose the same scales, and the largest difference is {max(gaps):.2%}."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--weights", help="as for `opbench profile`; the default is seeded")
    parser.add_argument("--images", help="as for `opbench profile`; the default is four seeded")
    parser.add_argument("--rounds", type=int, default=7)
    options = parser.parse_args()

    torch.set_num_threads(1)
    torch.manual_seed(0)
    network = ResNet18().eval()
    images = load_images(options.images) if options.images else torch.randn(4, 3, 224, 224)
    if options.weights:
        load_weights(network, options.weights)
    fresh = [prepare(network, images[:1], library) for library in (torchaos, ours)]

    # The sides take turns, so that a slow spell of the machine strikes both.
    rounds = []
    for _ in range(max(options.rounds, 1)):
        models = [copy.deepcopy(model) for model in fresh]
        rounds.append([calibrate(model, images) for model in models])

    print("| part | torchao | ours | over torchao |\n| --- | --: | --: | --: |")
    for part in rounds[0][0]:
        theirs, mine = (min(each[side][part] for each in rounds) / 1e6 for side in (0, 1))
        print(f"| {part} | {theirs:.2f} ms | {mine:.2f} ms | {theirs / mine:.1f}x |")
    print(f"\nEach time is the best of {len(rounds)} calibrations on {len(images)} images.")
    print(describe_agreement(*models))


if __name__ == "__main__":
    main()
