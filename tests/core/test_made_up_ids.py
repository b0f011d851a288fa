import re

import pytest

from wipecheck.core.made_up_ids import like_a_position, sharing_a_prefix, unrelated_to

UUID = "4e2bb6b9-6c18-4f22-b5d8-d1de77927a6c"


@pytest.mark.parametrize(
    ("make_up", "real", "shape"),
    [
        (unrelated_to, UUID, r"f[0-9a-f]{7}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"),
        (unrelated_to, "ses_0123456789abcdef", r"ses_0123456789\d{6}"),
        (unrelated_to, "17", r"17\d{6}"),
        (like_a_position, UUID, r"2f[0-9a-f]{6}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"),
        (sharing_a_prefix, UUID, r"4e2bb6b9-6c18-4f22-b5d8-d1de77\d{6}"),
    ],
)
def test_it_keeps_the_shape_and_is_another_id(make_up, real, shape):
    made_up = make_up(real)
    assert re.fullmatch(shape, made_up)
    assert made_up != real
