"""Learn to tell a masked face, from cloth that is draped over the faces at hand."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from facelatch.arrays import Array
from facelatch.face import grid
from facelatch.face.align import locate, redraw
from facelatch.face.face import Face
from facelatch.face.mask import mask_cues
from facelatch.face.perceptron import Perceptron
from facelatch.face.reference import Reference
from facelatch_trainer.simulator.noise import smooth_noise
from facelatch_trainer.training.perceptron import fit_perceptron


def mask_examples(faces: Sequence[Face], reference: Reference, rng: Generator) -> Array:
    """Cues (2, faces, cues): as they are, and masked."""
    masked = (replace(face.measured, depth_mm=_draped(face, rng)) for face in faces)
    registered = [redraw(view, locate(view, reference.supple)) for view in masked]
    both = ([face.measured for face in faces], registered)
    return np.array([[mask_cues(view.depth_mm) for view in views] for views in both])


def learn_mask(examples: Sequence[Array], seed: int) -> Perceptron:
    bare, masked = np.concatenate(examples, axis=1)
    labels = np.repeat([False, True], len(bare))
    return fit_perceptron(np.vstack([bare, masked]), labels, (32,), 18, 0.3, seed)


def _draped(face: Face, rng: Generator) -> Array:
    """From a loose medical mask with pleats to a scarf that clings."""
    depth_mm, stiffness_mm = face.measured.depth_mm, rng.uniform(7, 18)
    cloth_mm = grid.blur(depth_mm, stiffness_mm)
    cloth_mm -= grid.blur((cloth_mm - depth_mm).clip(0), stiffness_mm / 2) * rng.uniform(0, 2.5)
    cloth_mm = np.minimum(cloth_mm - rng.uniform(1, 7), grid.blur(depth_mm, 4) + rng.uniform(-1, 6))
    cloth_mm += np.sin(grid.Y_MM / rng.uniform(2, 5)) * rng.uniform(-1, 1.2)
    cloth_mm += (
        smooth_noise(rng, grid.SIZE, rng.uniform(1, 4)) * face.noise_mm * rng.uniform(0, 2.5)
    )
    top_mm = rng.uniform(-28, -5) + np.abs(grid.X_MM) * rng.uniform(0, 0.35)
    share = grid.blur(np.asarray(top_mm < grid.Y_MM, np.float32), rng.uniform(1, 4))
    return np.asarray(depth_mm + share * (cloth_mm - depth_mm), np.float32)
