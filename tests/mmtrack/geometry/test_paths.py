from itertools import pairwise

import cv2
import numpy as np
import pytest

from mmtrack.geometry.paths import Paths, contains


def naive_crossings(points, bounds, line):
    """(row, side) wherever a step's equation and a segment's have a solution within both."""
    for first, stop in pairwise(bounds):
        for row in range(first + 1, stop):
            for start, end in pairwise(line):
                matrix = np.column_stack([points[row] - points[row - 1], start - end])
                if all(0 <= share <= 1 for share in np.linalg.solve(matrix, start - points[row - 1])):
                    yield row, np.sign(np.linalg.det(matrix))


@pytest.mark.parametrize("seed", range(5))
def test_crossings_equal_a_naive_search(seed):
    rng = np.random.default_rng(seed)
    points, bounds, line = rng.uniform(0, 100, (200, 2)), np.array([0, 1, 50, 52, 200]), rng.uniform(0, 100, (3, 2))
    found = Paths(points, bounds).crossings(line)
    assert sorted(zip(found.rows, found.sides)) == sorted(naive_crossings(points, bounds, line))


def test_a_step_through_a_lines_corner_crosses_once():
    paths = Paths(np.array([(5.0, -5), (5, 5)]), np.array([0, 2]))
    assert len(paths.crossings(np.array([(0, 0), (5, 0), (10, 1)])).rows) == 1


@pytest.mark.parametrize("seed", range(5))
def test_contains_equals_opencv_with_the_edges_included(seed):
    polygon = np.random.default_rng(seed).integers(0, 16, (6, 2))
    points = np.mgrid[0:16, 0:16].reshape(2, -1).T
    expected = [cv2.pointPolygonTest(polygon.astype(np.int32), point, False) >= 0 for point in points.tolist()]
    assert contains(polygon, points).tolist() == expected


def test_a_step_that_jumps_an_area_touches_it():
    paths = Paths(np.array([(5.0, -20), (5, -5), (5, 15), (5, 30)]), np.array([0, 4]))
    assert paths.touching(np.array([(0, 0), (10, 0), (10, 10), (0, 10)])).tolist() == [2]
