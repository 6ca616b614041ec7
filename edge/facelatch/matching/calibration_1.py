"""The calibration of a model in format 1, and what it becomes."""

from pydantic import BaseModel

from facelatch.matching.calibration import Calibration, Scale, Strangers, Tail

# Faces are mended and fused otherwise than when those thresholds were measured.
_UNMEASURED_SD = 0.5


class Calibration1(BaseModel):
    """Its scales are in the likenesses' own units, and `both` was a fixed mix of the two."""

    gate: float
    shape: Scale
    both: Scale
    least_shape: float
    least_picture: float

    def upgraded(self, shipped: Calibration) -> Calibration:
        """Every line keeps its distance from strangers, or gains some. It knows no network."""
        real = self.shape.real
        return Calibration(
            gate=self.gate,
            strangers={"shape": real, "gradients": shipped.strangers["gradients"]},
            correlation=shipped.correlation,
            scales={"shape": _standardised(self.shape), "both": _standardised(self.both)},
            least_shape=max((self.least_shape - real.mean) / real.spread, shipped.least_shape),
            least_picture={"both": shipped.least_picture["both"]},
        )


def _standardised(scale: Scale) -> Scale:
    mean, spread, tail = scale.real.mean, scale.real.spread, scale.modelled
    modelled = Tail(
        mean=(tail.mean - mean) / spread,
        spread=tail.spread / spread,
        start=(tail.start - mean) / spread,
        rate=tail.rate,
        scale=tail.scale / spread,
        shape=tail.shape,
    )
    floor = (scale.floor - mean) / spread + _UNMEASURED_SD
    return Scale(real=Strangers(mean=0, spread=1), floor=floor, modelled=modelled)
