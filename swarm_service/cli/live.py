"""A verification's progress, redrawn in a terminal."""

import time

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.spinner import Spinner
from rich.table import Table
from rich.text import Text

from swarm_service.cli.progress import LayerProgress, Progress
from swarm_service.cli.rendering import COLOURS, MARKS
from swarm_service.cli.text import counted, one_line


def live_display(progress: Progress) -> Live:
    spinner = Spinner("dots", style="cyan")

    def draw() -> RenderableType:
        table = Table.grid(padding=(0, 1))
        for _ in range(3):
            table.add_column(no_wrap=True)
        # Only a column that may wrap gives way in a narrow terminal.
        table.add_column()
        for name, layer in progress.layers.items():
            mark, state = _state(layer, spinner)
            state.no_wrap, state.overflow = True, "ellipsis"
            table.add_row(" ", mark, name, state)
        seconds = Text(f"{time.monotonic() - progress.began:.0f} s", style="dim")
        return Group(Text.assemble((one_line(progress.headline), "bold"), "  ", seconds), table)

    return Live(
        get_renderable=draw, console=Console(stderr=True), transient=True, refresh_per_second=8
    )


def _state(layer: LayerProgress, spinner: Spinner) -> tuple[RenderableType, Text]:
    if running := list(layer.running.values()):
        text = f"{', '.join(dict.fromkeys(running))}  {layer.ended}/{layer.ended + len(running)}"
        found = f"  {counted(layer.findings, 'finding')}" if layer.findings else ""
        return spinner, Text.assemble(one_line(text), (found, "yellow"))
    if layer.status:
        return Text(MARKS[layer.status], COLOURS[layer.status]), Text(one_line(layer.summary))
    return Text("·", "dim"), Text("waiting", "dim")
