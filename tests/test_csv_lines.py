import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from tools.core.run.csv_lines import csv_lines

WHOLE = st.integers(-20_000, 20_000) | st.integers(-(2**62), 2**62)
ANY = (
    st.floats(width=32) | st.floats(-100, 100, width=32) | st.sampled_from([0.03125, -0.0, 1e8, 1e9, 1e12, 9999.99999])
)
COLUMNS = [
    ("%d", np.int64, WHOLE),
    ("%d", float, st.integers(0, 10**9)),
    *((form, kind, values) for form in ("%.9g", "%.12g", "%.4f", "%r") for kind in "fd" for values in (WHOLE, ANY)),
]


@given(st.lists(st.tuples(*(values for _, _, values in COLUMNS)), min_size=1, max_size=3))
def test_lines_are_what_percent_formatting_gives(rows):
    forms = [form for form, _, _ in COLUMNS]
    columns = [np.array(column, kind) for column, (_, kind, _) in zip(zip(*rows, strict=True), COLUMNS, strict=True)]
    expected = "".join(",".join(forms) % row + "\n" for row in zip(*(c.tolist() for c in columns), strict=True))
    assert csv_lines(forms, *columns).decode() == expected
