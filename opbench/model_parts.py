"""The names of the parts of a model that `profile` times, beside those of single operators."""

WHOLE_MODEL = "whole model"
REPLACED = "replaced operators"
