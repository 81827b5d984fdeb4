"""The names of the parts of a model that `profile` times, beside those of single operators."""

WHOLE_MODEL = "whole model"
REPLACED = "replaced operators"

HARDSWISH = "hardswish"
FUSED = ("add_scalar", "relu6", "mul", "mul_scalar")  # A hardswish is one call of each.
ALONE = " (not fused)"  # After one of those names, it stands for the calls outside any hardswish.
CHOOSING = "calculate_qparams"
