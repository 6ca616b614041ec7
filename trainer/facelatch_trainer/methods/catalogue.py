"""Every method by name."""

from collections.abc import Sequence

from facelatch.errors import FacelatchError
from facelatch_trainer.methods.asymmetric import (
    CanonicalCorrelation,
    ComponentSrc,
    MapPairs,
    PictureHistograms,
)
from facelatch_trainer.methods.coding import Coded
from facelatch_trainer.methods.context import ContextMatches, ShapeIndexKeypoints, StructuralContext
from facelatch_trainer.methods.derivative import DerivativePatterns
from facelatch_trainer.methods.distances import ChiSquare, Intersection
from facelatch_trainer.methods.door import DoorClaims, DoorDescriptor, ModelAt
from facelatch_trainer.methods.elbp import ElbpKeypoints, HybridMatching
from facelatch_trainer.methods.fusion import Confidence, Sum
from facelatch_trainer.methods.genetic import Genetic
from facelatch_trainer.methods.icp import Icp, RangeImage
from facelatch_trainer.methods.interface import Classifier, Descriptor, Fusion, Matcher, Method
from facelatch_trainer.methods.keypoints import MatchCount
from facelatch_trainer.methods.lbp import LbpHistograms
from facelatch_trainer.methods.ogm import OgmKeypoints
from facelatch_trainer.methods.sparse import Src
from facelatch_trainer.methods.wesc import Hybrid

_SUM, _CONFIDENCE = Sum(), Confidence()


def catalogue(model: ModelAt) -> dict[str, Method]:
    claims = DoorClaims(model)
    methods = [
        _single("door", "The door", DoorDescriptor(model), claims),
        _single(
            "door-shape", "The door, shape alone", DoorDescriptor(model, picture=False), claims
        ),
        *_derivative_patterns(),
        *_structural_context(),
        *_sift(),
        *_asymmetric(),
        _single("icp", "ICP", RangeImage(), Icp()),
        _single("lbp-chi2", "Multi-scale LBP, chi-square", LbpHistograms(), ChiSquare()),
        _single("lbp-src", "Multi-scale LBP, SRC", LbpHistograms(), Src(roots=True)),
    ]
    return {method.name: method for method in methods}


def choose(names: Sequence[str], model: ModelAt) -> list[Method]:
    """All methods if no name is given."""
    methods = catalogue(model)
    if unknown := [name for name in names if name not in methods]:
        raise FacelatchError(f"there is no method {unknown[0]!r}: choose from {', '.join(methods)}")
    return [methods[name] for name in dict.fromkeys(names or methods)]


def _single(name: str, title: str, descriptor: Descriptor, classifier: Classifier) -> Method:
    return Method(name, title, (Matcher(descriptor, classifier),), _SUM)


def _fused(name: str, title: str, *matchers: Matcher, by: Fusion = _CONFIDENCE) -> Method:
    return Method(name, title, matchers, by)


def _derivative_patterns() -> list[Method]:
    lndp = {order: Coded(DerivativePatterns("normals", order)) for order in (2, 3, 4)}
    dldp = {order: DerivativePatterns("depth", order, mouth=False) for order in (2, 3, 4)}
    coded_depth = Coded(DerivativePatterns("depth"))
    return [
        _single("lndp-wesc", "MsLNDP, WESC", lndp[3], Hybrid(weighted=True)),
        _single("lndp-esc", "MsLNDP, unweighted hybrid", lndp[3], Hybrid(weighted=False)),
        _single("lndp-src", "MsLNDP, SRC", lndp[3], Src()),
        _single("lndp-elm", "MsLNDP, ELM", lndp[3], Hybrid(weighted=False, gate=-1)),
        _single("lndp-hi", "MsLNDP, histogram intersection", lndp[3], Intersection()),
        _single("lndp2-hi", "MsLNDP of order 2, histogram intersection", lndp[2], Intersection()),
        _single("lndp4-hi", "MsLNDP of order 4, histogram intersection", lndp[4], Intersection()),
        _single("dldp-hi", "MsDLDP, coded, histogram intersection", coded_depth, Intersection()),
        _single("dldp-src", "MsDLDP, SRC", dldp[3], Src(roots=True)),
        _single("dldp2-src", "MsDLDP of order 2, SRC", dldp[2], Src(roots=True)),
        _single("dldp4-src", "MsDLDP of order 4, SRC", dldp[4], Src(roots=True)),
        _single("dldp-chi2", "MsDLDP, chi-square", dldp[3], ChiSquare()),
    ]


def _structural_context() -> list[Method]:
    picture = Matcher(StructuralContext("picture"), ContextMatches())
    methods = [_fused("context-picture", "Structural context of the picture", picture, by=_SUM)]
    for name, descriptor in {
        "si": StructuralContext("shape index"),
        "c": StructuralContext("curvedness"),
        "h": StructuralContext("mean curvature"),
        "k": StructuralContext("Gaussian curvature"),
    }.items():
        shape, title = Matcher(descriptor, ContextMatches()), f"Pyramidal {descriptor.of}"
        methods.append(_fused(f"pyramid-{name}", title, shape, by=_SUM))
        methods.append(_fused(f"pyramid-{name}-picture", f"{title} and picture", shape, picture))
    turned = StructuralContext("shape index", turned=True)
    title = "Pyramidal shape index, turned to the dominant orientation"
    return [*methods, _single("pyramid-si-turned", title, turned, ContextMatches())]


def _sift() -> list[Method]:
    layers = [Matcher(ElbpKeypoints(layer), HybridMatching()) for layer in (1, 2, 3, 4)]
    picture = Matcher(OgmKeypoints("picture"), MatchCount())
    shape = Matcher(OgmKeypoints("range"), MatchCount())
    return [
        _fused("elbp", "Multi-scale extended LBP, hybrid matching", *layers, by=Confidence(3)),
        _fused("lbp-sift", "Multi-scale LBP, SIFT", layers[0], by=Confidence(3)),
        _single("si-sift", "Shape index, SIFT", ShapeIndexKeypoints(), MatchCount()),
        _fused("ogm", "Gradient maps of picture and range, SIFT", picture, shape, by=Genetic()),
        _fused("ogm-picture", "Gradient maps of the picture, SIFT", picture, by=Genetic()),
        _fused("ogm-range", "Gradient maps of the range image, SIFT", shape, by=Genetic()),
    ]


def _asymmetric() -> list[Method]:
    pictures = Matcher(PictureHistograms("gradient maps"), Src(roots=True))
    across = Matcher(MapPairs("gradient maps"), CanonicalCorrelation())
    return [
        _fused("asymmetric", "Asymmetric 3D–2D, gradient maps", pictures, across),
        _fused("asymmetric-2d", "Asymmetric, 2D–2D half", pictures, by=_SUM),
        _fused("asymmetric-3d", "Asymmetric, 3D–2D half", across, by=_SUM),
        _fused(
            "asymmetric-lbp",
            "Asymmetric 3D–2D, multi-scale LBP",
            Matcher(PictureHistograms("LBP"), Src(roots=True)),
            Matcher(MapPairs("LBP"), CanonicalCorrelation()),
        ),
        _fused(
            "asymmetric-pca",
            "Asymmetric 3D–2D, PCA",
            Matcher(MapPairs("pixels"), ComponentSrc()),
            Matcher(MapPairs("pixels"), CanonicalCorrelation()),
        ),
    ]
