"""Who someone is outweighs what they happened to mention, however sure the reader is of both."""

import pytest


@pytest.mark.parametrize(
    ("core", "slight"),
    [
        ("I have type 1 diabetes.", "My kettle has a blue lid."),
        ("I teach maths at a secondary school.", "My desk is next to the window."),
        ("我是一名儿科医生。", "我的水杯是蓝色的。"),
    ],
)
def test_a_core_fact_weighs_far_more_than_a_slight_one(read, core, slight):
    (first,) = read(core)
    assert first.weight > max((each.weight for each in read(slight)), default=0.3) + 0.15
