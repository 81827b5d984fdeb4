"""Public models for `quality.recording`. They need transformers, and download their weights."""

import importlib
from typing import Any

import torch
from torch import nn

Built = tuple[nn.Module, dict[str, Any]]

_TOKENS = 128


def _pretrained(kind: str, name: str, **options: Any) -> nn.Module:
    loader = getattr(importlib.import_module("transformers"), kind)
    model: nn.Module = loader.from_pretrained(name, dtype=torch.float32, **options)
    return model.eval()


def _text(rows: int = 1) -> dict[str, torch.Tensor]:
    """The end of each row is padding."""
    mask = (torch.arange(_TOKENS) < _TOKENS - 16).long().repeat(rows, 1)
    return {"input_ids": torch.randint(1000, 20_000, (rows, _TOKENS)), "attention_mask": mask}


def distilbert() -> Built:
    return _pretrained("AutoModel", "distilbert/distilbert-base-uncased"), _text()


def distilgpt2() -> Built:
    return _pretrained("AutoModelForCausalLM", "distilbert/distilgpt2"), _text()


def resnet50() -> Built:
    model = _pretrained("AutoModelForImageClassification", "microsoft/resnet-50")
    return model, {"pixel_values": torch.randn(1, 3, 224, 224)}


def whisper_tiny() -> Built:
    return _pretrained("AutoModelForSpeechSeq2Seq", "openai/whisper-tiny"), {
        "input_features": torch.randn(1, 80, 3000) / 2,
        "decoder_input_ids": torch.randint(1000, 20_000, (1, 32)),
    }


class _TrainingStep(nn.Module):
    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model, self.optimizer = model.train(), torch.optim.AdamW(model.parameters(), lr=1e-5)

    def forward(self, **batch: torch.Tensor) -> torch.Tensor:
        self.optimizer.zero_grad()
        with torch.enable_grad():
            loss: torch.Tensor = self.model(**batch).loss
            loss.backward()
        self.optimizer.step()
        return loss


def training_step() -> Built:
    """DistilBERT as a classifier: forward, backward and AdamW."""
    model = _pretrained("AutoModelForSequenceClassification", "distilbert/distilbert-base-uncased")
    return _TrainingStep(model), _text(rows=2) | {"labels": torch.tensor([0, 1])}
