"""A method's panels for one face, as one picture."""

from collections.abc import Sequence

import numpy as np
from matplotlib.collections import EllipseCollection
from matplotlib.figure import Figure

from facelatch_trainer.methods.interface import Panel

_MOST_COLUMNS = 8


def draw_sheet(title: str, panels: Sequence[Panel]) -> Figure:
    rows = -(-len(panels) // _MOST_COLUMNS)
    columns = -(-len(panels) // rows)
    figure = Figure((max(2.1 * columns, 5), 2.8 * rows + 0.4), layout="constrained")
    figure.suptitle(title)
    for index, panel in enumerate(panels, 1):
        axes = figure.add_subplot(rows, columns, index)
        axes.set_axis_off()
        label = panel.title
        if panel.is_weights:
            figure.colorbar(axes.imshow(panel.image, vmin=0), shrink=0.6)
        else:
            low, high = np.nanpercentile(panel.image, (0.5, 99.5))
            axes.imshow(panel.image, cmap="gray", vmin=low, vmax=high)
        if panel.keypoints is not None:
            label += f"\n{len(panel.keypoints)} keypoints"
            centres, sizes = panel.keypoints[:, :2], panel.keypoints[:, 2]
            rings = EllipseCollection(
                sizes, sizes, 0, units="xy", offsets=centres, offset_transform=axes.transData
            )
            rings.set(facecolor="none", edgecolor="orangered", linewidth=0.7)
            axes.add_collection(rings, autolim=False)
        axes.set_title(label, fontsize="small")
    return figure
