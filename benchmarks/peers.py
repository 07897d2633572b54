"""What users run today. Each takes a grey image and gives a bool mask."""

import numpy as np
from scipy import ndimage
from skimage import filters, segmentation


def blur_otsu(image, sigma=2):
    blurred = ndimage.gaussian_filter(image, sigma)
    return blurred > filters.threshold_otsu(blurred)


def skimage_chan_vese(image):
    return segmentation.chan_vese(image)


def skimage_morphological(image):
    return segmentation.morphological_chan_vese(image, 35) > 0


def graph_cut(force, nu):
    """The exact minimum of `nu * boundary - sum(force inside)` on 8 neighbours, or 6 in 3D."""
    import maxflow

    graph = maxflow.Graph[float]()
    nodes = graph.add_grid_nodes(force.shape)
    if force.ndim == 2:
        # These weights give the length of the marching squares contour.
        side, corner = np.sqrt(2) - 1, 1 - np.sqrt(0.5)
        structure = np.array([[0, 0, 0], [0, 0, side], [corner, side, corner]])
        graph.add_grid_edges(nodes, nu, structure, symmetric=True)
    else:
        graph.add_grid_edges(nodes, nu * 2 / 3)
    graph.add_grid_tedges(nodes, np.maximum(-force, 0), np.maximum(force, 0))
    graph.maxflow()
    return graph.get_grid_segments(nodes)


def pymaxflow(image):
    """Three rounds of fitting two Gaussians and cutting, from blur and Otsu."""
    found = blur_otsu(image)
    for _ in range(3):
        inside, outside = (
            (image - part.mean()) ** 2 / (2 * part.var()) + np.log(part.std())
            for part in (image[found], image[~found])
        )
        found = graph_cut(outside - inside, 2)
    return found


def simpleitk(image):
    """ITK's dense Chan-Vese filter, 20 iterations from blur and Otsu."""
    import SimpleITK as sitk

    start = sitk.GetImageFromArray(blur_otsu(image).astype(np.uint8))
    level_set = sitk.SignedMaurerDistanceMap(start, squaredDistance=False)
    evolve = sitk.ScalarChanAndVeseDenseLevelSetImageFilter()
    evolve.SetNumberOfIterations(20)
    evolve.SetLambda1(20)
    evolve.SetLambda2(20)
    return sitk.GetArrayFromImage(evolve.Execute(level_set, sitk.GetImageFromArray(image))) > 0
