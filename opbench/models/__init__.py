"""Whole-model workloads, and running them on other operators. Only workers import its modules."""

MOBILE_NETWORK = "efficientnet_b1"
CALIBRATION = "resnet18_calibration"
BUNDLED_MODELS = (MOBILE_NETWORK, CALIBRATION)

VARIANTS = ("reference", "torch", "optimized", "dequantizing")
