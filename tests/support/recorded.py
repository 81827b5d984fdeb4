"""Records a function's calls in this process, and saves them as a suite."""

from pathlib import Path

import torch
from torch import nn

from opbench.measure.recording import write_calls
from opbench.recording.capturing import Store
from opbench.recording.rebuilding import Rebuilt
from opbench.recording.recorder import record_calls
from opbench.suite.recorded import CALLS_FILE
from opbench.suite.recorded.values_file import write_arrays


class Recorded:
    def __init__(self, run, model=None, all_values=False, grad=False):
        self.store = Store(all_values, [__file__])
        with torch.set_grad_enabled(grad):
            self.calls = record_calls(model or nn.Identity(), run, self.store)

    def named(self, function):
        return [call for call in self.calls if call["operator"].split(".")[1] == function]

    def rebuilt(self, function, index=0):
        call = self.named(function)[index]
        read = self.store.arrays.__getitem__
        return Rebuilt(call["operator"], call["invocation"], read, self.store.trusted_files)

    @property
    def size(self):
        return sum(len(array.data) for array in self.store.arrays.values())

    def save(self, folder="suite"):
        Path(folder).mkdir(parents=True, exist_ok=True)
        file = Path(folder, CALLS_FILE).resolve()
        with file.with_suffix(".safetensors").open("wb") as stream:
            write_arrays(stream, self.store.arrays)
        head = {"format": "opbench-suite", "version": 1, "model": "model.py:build", "torch": "2"}
        facts = {"backward": False, "model_us": 50.0, "threads": 1, "cpu": "this one"}
        write_calls(file, head | facts | {"calls": self.calls})
        return file
