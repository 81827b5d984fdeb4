"""ONNX Runtime as a peer: small models, run through its usual Python call."""

import importlib
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch

import opbench

CONTRIB = "com.microsoft"


class Model:
    """Operators on `inputs`. Channels-last tensors are given to it as what they are, NHWC."""

    def __init__(self, *inputs: torch.Tensor) -> None:
        try:
            self._onnx, self._runtime = map(importlib.import_module, ("onnx", "onnxruntime"))
        except ImportError:
            raise opbench.Skip("ONNX Runtime is not installed (the onnxruntime extra)") from None
        self.is_nhwc = not inputs[0].is_contiguous()
        arranged = [x.permute(0, 2, 3, 1) if self.is_nhwc else x for x in inputs]
        self._feeds = {f"x{i}": x.contiguous().numpy() for i, x in enumerate(arranged)}
        self.inputs = list(self._feeds)
        self._nodes: list[Any] = []
        self._constants: list[Any] = []

    def axis(self, axis: int) -> int:
        return [0, 3, 1, 2][axis] if self.is_nhwc else axis

    def constant(self, value: Any, dtype: torch.dtype) -> str:
        name = f"c{len(self._constants)}"
        array = torch.as_tensor(value).to(dtype).numpy()
        self._constants.append(self._onnx.numpy_helper.from_array(array, name))
        return name

    def qparams(self, scale: Any, zero_point: Any, storage: torch.dtype) -> list[str]:
        return [self.constant(scale, torch.float32), self.constant(zero_point, storage)]

    def add(self, operator: str, *inputs: str, **attributes: Any) -> "Model":
        """Each operator added gives one output of the model."""
        outputs = [f"y{len(self._nodes)}"]
        self._nodes.append(self._onnx.helper.make_node(operator, inputs, outputs, **attributes))
        return self

    def timed(self, finish: Callable[..., object]) -> opbench.Timed:
        """`finish` turns the outputs into what the reference returns."""
        call = partial(self._session().run, None, self._feeds)

        def restored(outputs: Sequence[Any]) -> list[Any]:
            return [y.transpose(0, 3, 1, 2) if self.is_nhwc and y.ndim == 4 else y for y in outputs]

        return opbench.Timed(call, result=lambda: finish(*restored(call())))

    def _session(self) -> Any:
        helper = self._onnx.helper
        inputs = [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
            for name, x in self._feeds.items()
        ]
        outputs = [helper.make_empty_tensor_value_info(node.output[0]) for node in self._nodes]
        graph = helper.make_graph(self._nodes, "peer", inputs, outputs, self._constants)
        versions = [helper.make_opsetid("", 19), helper.make_opsetid(CONTRIB, 1)]
        model = helper.make_model(graph, opset_imports=versions, ir_version=9)
        options = self._runtime.SessionOptions()
        options.intra_op_num_threads = torch.get_num_threads()
        return self._runtime.InferenceSession(
            model.SerializeToString(), options, providers=["CPUExecutionProvider"]
        )
