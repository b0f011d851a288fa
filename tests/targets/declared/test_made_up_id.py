import re

import pytest

from wipecheck.drivers.target_file.made_up_id import made_up_id


@pytest.mark.parametrize(
    ("real", "shape"),
    [
        ("4e2bb6b9-6c18-4f22-b5d8-d1de77927a6c", r"fe2bb6b9-6c18-4f22-b5d8-d1de77\d{6}"),
        ("ses_0123456789abcdef", r"ses_0123456789\d{6}"),
        ("17", r"17\d{6}"),
    ],
)
def test_it_keeps_the_shape_and_reads_as_no_position(real, shape):
    assert re.fullmatch(shape, made_up_id(real))
