"""A model's profile: a report of its times, with what torch.profiler saw of each variant."""

from pydantic import Field

from .model import ProcessSamples, Record, Report, Time


class OperatorTimes(Record):
    """The times are for one call of the model."""

    name: str
    calls: float = Field(ge=0, allow_inf_nan=False)
    self_us: Time
    total_us: Time
    samples: list[ProcessSamples] = Field(default_factory=list)  # of total_us


class Difference(Record):
    """How far a variant's outputs are from the baseline's."""

    largest: float | None  # None if they differ in shape, or in where they are finite
    relative: float | None  # the root mean square, over the baseline's
    share: float | None  # of the values


class VariantProfile(Record):
    variant: str
    operators: list[OperatorTimes]
    difference: Difference | None = None

    @property
    def self_us(self) -> float:
        return sum(row.self_us for row in self.operators)


class Choice(Record):
    scale: float
    zero_point: int
    error: float  # mean squared, on what the layer saw


class Layer(Record):
    name: str
    torch: Choice
    optimized: Choice

    @property
    def error_ratio(self) -> float | None:
        if self.optimized.error == self.torch.error:
            return 1.0
        return self.optimized.error / self.torch.error if self.torch.error else None


class Profile(Report):
    is_public = False

    format: str = "opbench-profile"
    version: int = 1
    model: str
    engine: str | None = None
    engine_us: dict[str, Time] = Field(default_factory=dict)  # the trial that chose the engine
    calls: dict[str, int] = Field(default_factory=dict)  # of each part that is timed by itself
    profiles: list[VariantProfile] = Field(default_factory=list)
    layers: list[Layer] = Field(default_factory=list)
