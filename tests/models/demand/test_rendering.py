import numpy as np

from nextcast.models.demand.rendering import Field, Template


def test_numbers_of_every_length_are_written_exactly():
    numbers = [10**power + step for power in range(19) for step in (-1, 0, 7)] + [2**63 - 1]
    template = Template([Field(":", 0), Field(" ", 0, fraction=True)])
    written = template.render(["é"] * len(numbers), [np.array(numbers)[:, None]])
    assert written == [f"é:{n} {n // 1000}.{n % 1000:03}".encode() for n in numbers]


def test_a_field_with_zero_guards_is_left_out_and_leaves_no_comma():
    fields = [Field("[", 0), Field(","), Field('"', 1, (1, 1)), Field('",', guards=(1, 1))]
    written = Template([*fields, Field("]")]).render(["", ""], [np.array([[1, 0], [1, 2]])])
    assert written == [b"[1]", b'[1,"2"]']
