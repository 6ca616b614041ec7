"""The calibrations of models in formats 1 and 2, and what they become.

Each line keeps its distance from strangers, or gains some. The fusion and the gradient maps are
the shipped model's.
"""

from pydantic import BaseModel

from facelatch.matching.calibration import OF_SHAPE, Calibration, Scale, Strangers, Tail

# Faces are compared otherwise than when those thresholds were measured.
_UNMEASURED_SD = 0.25
# Today's mender leaves real strangers' shapes closer than those models found them.
_CLOSER_SD = 0.8
# The share of a spread that a cohort may put down to the visit. It comes on top of that spread.
_DRIFT = 0.3


class _Scores(BaseModel):
    mean: float
    spread: float

    def deviations(self, score: float) -> float:
        return (score - self.mean) / self.spread

    def upgraded(self) -> Strangers:
        return Strangers(mean=self.mean, spread=self.spread, drift=_DRIFT * self.spread)


class _BoundedTail(BaseModel):
    start: float
    rate: float
    scale: float
    shape: float


class _Scale(BaseModel):
    real: _Scores
    floor: float
    modelled: _BoundedTail

    @property
    def floor_sd(self) -> float:
        return self.real.deviations(self.floor) + _UNMEASURED_SD

    def tail(self) -> Tail:
        """With the same mean excess, and no end."""
        old, real = self.modelled, self.real
        scale = old.scale / (1 - old.shape) / real.spread / self.floor_sd
        return Tail(start=real.deviations(old.start) / self.floor_sd, rate=old.rate, scale=scale)


class Calibration2(BaseModel):
    gate: float
    strangers: dict[str, _Scores]
    scales: dict[str, _Scale]
    least_shape: float
    least_picture: dict[str, float]

    def upgraded(self, shipped: Calibration) -> Calibration:
        """Its likeness of shapes was their distance."""
        strangers = {name: scores.upgraded() for name, scores in self.strangers.items()}
        shapes = strangers.pop("shape")
        closer = shapes.mean + _CLOSER_SD * shapes.spread
        strangers["distance"] = shapes.model_copy(update={"mean": closer})
        strangers["gradients"] = shipped.strangers["gradients"]
        if "network" not in self.scales:
            strangers.pop("network", None)
        tails = (scale.tail() for scale in self.scales.values())
        changes = {
            "gate": self.gate,
            "strangers": strangers,
            "scales": {name: self._scale(one) for name, one in shipped.scales.items()},
            "least_shape": self.least_shape,
            "tail": max(tails, key=lambda tail: tail.score_at(1e-7)),
        }
        return Calibration.model_validate(shipped.model_dump() | changes)

    def _scale(self, shipped: Scale) -> Scale:
        """The distance takes the share of both likenesses of shapes."""
        shares = {name: shipped.shares[name] for name in sorted(shipped.pictures)}
        shares["distance"] = sum(shipped.shares.get(name, 0) for name in OF_SHAPE)
        if not shipped.pictures:
            return Scale(shares=shares, floor=self.scales["shape"].floor_sd, least_picture=0)
        floors = (one.floor_sd for name, one in self.scales.items() if name != "shape")
        least = max([shipped.least_picture, *self.least_picture.values()])
        return Scale(shares=shares, floor=max(shipped.floor, *floors), least_picture=least)


class Calibration1(BaseModel):
    """Its scales are in the likenesses' own units, and it knows no network."""

    gate: float
    shape: _Scale
    both: _Scale
    least_shape: float

    def upgraded(self, shipped: Calibration) -> Calibration:
        return Calibration2(
            gate=self.gate,
            strangers={"shape": self.shape.real},
            scales={"shape": self.shape, "both": self.both},
            least_shape=max(self.shape.real.deviations(self.least_shape), _LEAST_SHAPE_1),
            least_picture={},
        ).upgraded(shipped)


# Format 1 did not store this. It was measured on real strangers.
_LEAST_SHAPE_1 = 4.5
