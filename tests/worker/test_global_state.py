"""Torch's settings differ between releases, so each is changed and put back on the real thing."""

import subprocess
import sys

from commands import write

# A process of its own, because the defaults are learned at torch's first import.
SCRIPT = """
    from opbench.worker.global_state import GlobalState

    settings = GlobalState(on_import=lambda _: None)
    import numpy, torch
    from torch import backends

    def assigned(path, value):
        return path, f"{path} = {value!r}"

    def called(getter, setter):
        return f"torch.{getter}", f"torch.{setter}"

    engines = set(backends.quantized.supported_engines) - {backends.quantized.engine, "none"}
    changes = [
        called("get_default_dtype()", "set_default_dtype(torch.float64)"),
        called("empty(0).device", "set_default_device('meta')"),
        called("is_grad_enabled()", "set_grad_enabled(False)"),
        called("is_anomaly_enabled()", "set_anomaly_enabled(True)"),
        called("tensor(1e-40).mul(1).item()", "set_flush_denormal(True)"),
        called("are_deterministic_algorithms_enabled()", "use_deterministic_algorithms(True)"),
        called("get_float32_matmul_precision()", "set_float32_matmul_precision('medium')"),
        called("get_float32_matmul_precision()", "set_float32_matmul_precision('high')"),
        called("is_autocast_enabled('cpu')", "set_autocast_enabled('cpu', True)"),
        called("get_autocast_dtype('cpu')", "set_autocast_dtype('cpu', torch.float16)"),
        called("backends.cuda.flash_sdp_enabled()", "backends.cuda.enable_flash_sdp(False)"),
        called("backends.mha.get_fastpath_enabled()", "backends.mha.set_fastpath_enabled(False)"),
        assigned("backends.mkldnn.enabled", False),
        assigned("backends.mkldnn.deterministic", True),
        assigned("backends.cudnn.benchmark", True),
        assigned("backends.cudnn.allow_tf32", False),
        assigned("backends.cuda.matmul.allow_tf32", True),
        *(assigned("backends.quantized.engine", engine) for engine in sorted(engines)),
        ("numpy.geterr()", "numpy.seterr('ignore')"),
    ]
    flags = [f"cuda.matmul.allow_{it}_reduced_precision_reduction" for it in ("fp16", "bf16")]
    flags += ["cuda.matmul.allow_fp16_accumulation", "miopen.immediate", "cudnn.enabled"]
    for path in (f"backends.{it}" for it in flags if hasattr(backends, it.partition(".")[0])):
        changes.append(assigned(path, not eval(path)))
    if hasattr(backends.cuda.matmul, split := "allow_bf16_reduced_precision_reduction_split_k"):
        path = f"backends.cuda.matmul.{split}"
        changes.append((path, f"{path.removesuffix('_split_k')} = False, False"))
    math = "backends.cuda.%sfp16_bf16_reduction_math_sdp%s"
    changes.append(called(math % ("", "_allowed()"), math % ("allow_", "(True)")))
    order = "_C._set_sdp_priority_order(torch._C._get_sdp_priority_order()[::-1])"
    changes.append(called("_C._get_sdp_priority_order()", order))
    if hasattr(backends, "fp32_precision"):
        precisions = {
            "": "tf32", ".cuda.matmul": "tf32", ".cudnn": "ieee", ".cudnn.conv": "ieee",
            ".cudnn.rnn": "ieee", ".mkldnn": "bf16", ".mkldnn.matmul": "bf16",
            ".mkldnn.conv": "bf16", ".mkldnn.rnn": "bf16",
        }
        changes += [assigned(f"backends{k}.fp32_precision", v) for k, v in precisions.items()]

    def seen():
        found = {}
        for question, _ in changes:
            try:
                found[question] = eval(question)
            except RuntimeError:  # Torch refuses the older questions once the newer flags differ.
                found[question] = "refused"
        return found

    def assert_seen(expected, when):
        differing = {k: (v, expected[k]) for k, v in seen().items() if v != expected[k]}
        assert not differing, f"{when}: {differing}"

    defaults = seen()
    for question, change in changes:
        exec(change)
        changed, state = seen(), settings.capture()
        settings.enter({})
        assert_seen(defaults, f"after undoing {change}")
        settings.enter(state)
        assert_seen(changed, f"after repeating {change}")
        settings.enter({})
        assert_seen(defaults, f"after undoing {change} again")
"""


def test_every_setting_is_undone_and_set_again():
    done = subprocess.run([sys.executable, write("s.py", SCRIPT)], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
