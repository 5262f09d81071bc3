import random

import pytest

from bench.checks.mechanisms import effects


def test_the_effects_of_switches_are_told_apart_from_each_other_and_from_the_library():
    chance = random.Random(1)
    groups = ["small", "large"] * 200
    is_on = [[chance.random() < 0.5 for _ in range(3)] for _ in groups]
    values = [
        (100 if group == "small" else 9000) * (1 + 0.2 * on[0] - 0.2 * on[2] + chance.gauss(0, 0.1))
        for group, on in zip(groups, is_on, strict=True)
    ]
    fitted, errors = zip(*effects(groups, is_on, values, 0.01), strict=True)
    assert fitted == pytest.approx((0.2, 0, -0.2), abs=0.03)
    assert errors == pytest.approx([0.01] * 3, rel=0.2)
