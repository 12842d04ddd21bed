"""Settings for effort, the seed and the hardware."""

from typing import Literal

from obligor.base.settings.option import Options, option

RUNNING = "Running"

Effort = Literal["quick", "normal", "best"]


class MachineSettings(Options):
    """Where the work runs. None of this changes a result."""

    jobs: int | None = option(
        None, "Cores to use; all of them if not given.", group=RUNNING, metavar="N", ge=1
    )
    cluster: str | None = option(
        None, "The address of a Dask scheduler to run on.", group=RUNNING, metavar="ADDRESS"
    )


class RunningSettings(MachineSettings):
    """The effort and the random seed."""

    effort: Effort = option("normal", "How much time to trade for accuracy.", group=RUNNING)
    seed: int = option(0, "Fixes every random choice.", group=RUNNING, metavar="N", ge=0, lt=2**31)
