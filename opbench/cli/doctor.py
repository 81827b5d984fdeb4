"""`opbench doctor`."""

import click

from .console import emit


@click.command("doctor")
def doctor_command() -> None:
    """Measure this machine's noise and name its causes. Changes nothing."""
    import psutil

    from ..doctor.causes import find_causes
    from ..doctor.noise import measure_noise
    from ..formats.terminal import as_text
    from ..formats.views.blocks import Column, Line, Note, Table, plain_table
    from .progress import ConsoleListener

    causes = find_causes(busy_cpus=sum(psutil.cpu_percent(interval=1, percpu=True)) / 100)
    with ConsoleListener() as listener:
        noises = measure_noise(listener)
    headings = ["probe", "median over best", "between processes", "gate sees", "compare sees"]
    rows = [[noise.probe, *(f"{share:.1%}" for share in noise[1:])] for noise in noises]
    smallest = (
        "Smallest detectable change, beyond the threshold: about "
        f"{max(noise.gate_detects for noise in noises):.1%} with gate and "
        f"{max(noise.compare_detects for noise in noises):.1%} with compare."
    )
    lines = [
        Line(it[:3], [Note(it.remedy)] if it.remedy else [], subject=it.topic) for it in causes
    ]
    found = Table("", list(map(Column, ("cause", "state", "found"))), lines)
    emit(as_text([plain_table("", headings, rows), Note(smallest), found]))
