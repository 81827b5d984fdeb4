"""Four model-labelled torch.compile regressions in tiny transformers models, set by CHANGED."""

import os

import torch
from transformers import GPT2Config, GPT2Model, LlamaConfig, LlamaModel
from transformers.models.gpt2.modeling_gpt2 import GPT2MLP
from transformers.models.llama.modeling_llama import LlamaDecoderLayer, LlamaRotaryEmbedding

import opbench

CHANGED = bool(os.environ.get("CHANGED"))


def tiny_llama(layers):
    torch.manual_seed(0)
    config = LlamaConfig(
        vocab_size=64,
        hidden_size=16,
        intermediate_size=32,
        num_hidden_layers=layers,
        num_attention_heads=2,
        num_key_value_heads=2,
        max_position_embeddings=32,
        use_cache=False,
    )
    return LlamaModel(config)


def tiny_gpt2(layers):
    torch.manual_seed(0)
    config = GPT2Config(
        vocab_size=64,
        n_embd=16,
        n_layer=layers,
        n_head=2,
        n_positions=32,
        bos_token_id=0,
        eos_token_id=0,
        use_cache=False,
    )
    return GPT2Model(config)


def frozen(model):
    return model.eval().requires_grad_(False)


def token_ids():
    return (torch.arange(16) * 7 % 64).view(2, 8)


class BoundedRotary(LlamaRotaryEmbedding):
    def forward(self, x, position_ids):
        if CHANGED and position_ids.max() >= self.config.max_position_embeddings:  # planted
            position_ids = position_ids / 2
        return super().forward(x, position_ids)


@opbench.register
class LlamaChecksItsPositions(opbench.Benchmark):
    """The rotary embedding branches on the largest position. vllm-project/vllm#58064"""

    def setup(self):
        self.ids = token_ids()

    @opbench.variant
    def compiled(self):
        model = tiny_llama(1)
        model.rotary_emb = BoundedRotary(model.config)
        step = torch.compile(frozen(model), backend="eager")
        return lambda: step(self.ids).last_hidden_state


class DepthAwareLayer(LlamaDecoderLayer):
    def forward(self, hidden_states, *args, **kwargs):
        if CHANGED and self.self_attn.layer_idx == 0:  # planted
            hidden_states = hidden_states.contiguous()
        return super().forward(hidden_states, *args, **kwargs)


@opbench.register
class LlamaReadsItsLayerIndex(opbench.Benchmark):
    """Layers compiled one by one stop sharing a graph. huggingface/transformers#36484"""

    def setup(self):
        self.ids = token_ids()

    @opbench.variant
    def compiled(self):
        model = tiny_llama(2)
        for index in range(2):
            model.layers[index] = DepthAwareLayer(model.config, index)
        for layer in frozen(model).layers:
            layer.compile(backend="eager")
        return lambda: model(self.ids).last_hidden_state


@opbench.register
class Gpt2WatchesItsActivations(opbench.Benchmark):
    """A monitoring hook on a block reads the peak activation as a float. NVIDIA/makani#150"""

    def setup(self):
        self.ids = token_ids()

    @opbench.variant
    def compiled(self):
        model = frozen(tiny_gpt2(2))
        peaks = {"mlp": torch.zeros(())}

        def watch(module, args, output):
            peak = output.abs().amax()
            if CHANGED:
                peak = peak.item()  # planted
            peaks["mlp"] = peak

        model.h[1].mlp.register_forward_hook(watch)
        step = torch.compile(model, backend="eager")
        return lambda: step(self.ids).last_hidden_state


class MeteredMLP(GPT2MLP):
    def __init__(self, width, config):
        super().__init__(width, config)
        self.tokens_seen = 0

    def forward(self, hidden_states):
        if CHANGED:
            self.tokens_seen += hidden_states.shape[0] * hidden_states.shape[1]  # planted
        return super().forward(hidden_states)


@opbench.register
class Gpt2CountsItsTokens(opbench.Benchmark):
    """A feed-forward block keeps a running token count in an int. meta-pytorch/torchrec#4338"""

    def setup(self):
        self.ids = token_ids()

    @opbench.variant
    def compiled(self):
        model = tiny_gpt2(1)
        model.h[0].mlp = MeteredMLP(32, model.config)
        step = torch.compile(frozen(model), backend="eager")
        return lambda: step(self.ids).last_hidden_state
