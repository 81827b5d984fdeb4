"""Outputs that vary by themselves. No gate may blame head for them."""

import os
from pathlib import Path

import opbench

TOSS = os.urandom(1)[0] % 2


def tree():
    root = {"children": []}
    root["children"].append({"parent": root})
    return root


@opbench.register
class Varies(opbench.Benchmark):
    @opbench.variant
    def set_order(self):
        return lambda: [list({f"cat{i}", f"dog{i}"}) for i in range(16)]

    @opbench.variant
    def key_order(self):
        return lambda: dict.fromkeys(sorted("abcd", key=lambda _: os.urandom(2)))

    @opbench.variant
    def own_path(self):
        return lambda: {"file": Path(__file__).resolve(), "text": f"in {os.getcwd()}"}

    @opbench.variant
    def parent_links(self):
        return tree

    @opbench.variant
    def coin(self):
        return lambda: os.urandom(1)[0] % 2

    @opbench.variant
    def coin_of_the_process(self):
        return lambda: TOSS
