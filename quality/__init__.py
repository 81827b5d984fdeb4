"""How well the gate and compare tell real slowdowns from noise. `make gate-quality` runs it."""
