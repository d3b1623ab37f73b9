import pytest

from tests.formats import fuzz


@pytest.mark.parametrize("family", ["tables", "autograders", "archives", "kt", "coref"])
def test_damaged_input_is_read_or_refused_with_a_message(family, tmp_path):
    assert {fuzz.run_case(family, 0, number, tmp_path / "course") for number in range(60)} == {"read", "refused"}
