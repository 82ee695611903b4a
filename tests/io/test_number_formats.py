import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from coherence.io.number_formats import shown

DAY = datetime.datetime(2021, 11, 7, 20, 5, 9, 250_000)


@pytest.mark.parametrize(
    ("value", "code", "text"),
    [
        (1755.0, "General", "1755"),
        (0.1 + 0.2, "General", "0.3"),
        (2**60 + 1, "General", "1152921504606846977"),
        (-7, "@", "-7"),
        (True, "General", "TRUE"),
        (2.675, "0.00", "2.68"),
        (0.5, "#.0#", ".5"),
        (-0.001, "0.00", "0.00"),
        (7, "000", "007"),
        (5551234, "000-0000", "555-1234"),
        (0.345, "0.0%", "34.5%"),
        (1234567.891, "#,##0.00", "1,234,567.89"),
        (1234567, '0.0,,"M"', "1.2M"),
        (-1234, "#,##0_);[Red](#,##0)", "(1,234)"),
        (-4.5, '"$"0.00', "-$4.50"),
        (4.5, "#,##0.00\\ [$€-407]", "4.50 €"),
        (0, '0;-0;"none"', "none"),
        (12, 'General" kg"', "12 kg"),
        (12345, "0.00E+00", "1.23E+04"),
        (99999.5, "0.00E+00", "1.00E+05"),
        (2.5, "# ?/?", "2 1/2"),
        (2500, '[>999]0.0,"k";0', "2.5k"),
        (25, '[>999]0.0,"k";0', "25"),
        (DAY, "d mmmm yyyy", "7 November 2021"),
        (DAY, "ddd dd/mm/yy", "Sun 07/11/21"),
        (DAY, "[$-409]h:mm AM/PM;@", "8:05 PM"),
        (DAY, "mm:ss.0", "05:09.3"),
        (datetime.timedelta(hours=26, minutes=3), "[h]:mm", "26:03"),
        (datetime.datetime(2021, 11, 7), "mm-dd-yy", "2021-11-07"),
        (datetime.datetime(2021, 11, 7), "[$-419]d mmmm yyyy", "2021-11-07"),
    ],
)
def test_a_value_as_its_format_shows_it(value, code, text):
    assert shown(value, code) == text


@given(st.text('0#?.,%;"\\[]<>=E+-/ _*@dmyhsAP1', max_size=9), st.sampled_from([0, -1.5, 1e300, 1e-9, DAY]))
def test_no_format_code_crashes(code, value):
    assert isinstance(shown(value, code), str)
