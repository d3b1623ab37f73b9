from datetime import UTC, datetime

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hf_okt.core.errors import UserError
from hf_okt.core.tables.table import read_table
from hf_okt.core.tables.times import read_times

MOMENT = datetime(2024, 3, 14, 15, 30, tzinfo=UTC).timestamp()


def times(*cells, date_format=None):
    frame = pd.DataFrame({"time": cells}, dtype=object)
    return read_times(read_table(frame, {"time": ()}, ["time"]), "time", date_format)


@pytest.mark.parametrize(
    "cell",
    [
        "2024-03-14 15:30",
        "2024-03-14T16:30:00.000+01:00",
        "2024-03-14 10:30:00 -0500",
        "2024-03-14 15:30:00 UTC",
        "20240314T153000Z",
        "2024/3/14 15:30",
        "2024-03-14 15.30",
        "2024-03-14_15-30-00",
        "14.3.2024 15.30.00",
        "14/03/2024 15h30",
        "3/14/2024 3.30 pm",
        "14.03.2024, 15:30",
        "3/14/24 3:30 PM",
        "Thursday, 14 March 2024, 3:30 pm",
        "Mar 14, 2024 at 15:30",
        "March 14th, 2024 15:30",
        "2024-03-14-15-30-00",
        "2024/03/14 11:30:00 AM EDT",
        "2024/03/14 9:00:00 PM GMT+5:30",
        "Thu Mar 14 16:30:00 CET 2024",
        "Thu Mar 14 15:30:00 2024",
        "Thu, 14 Mar 2024 16:30:00 +0100 (CET)",
        "Thu Mar 14 2024 10:30:00 GMT-0500 (Central Daylight Time)",
        datetime(2024, 3, 14, 15, 30),
        pd.Timestamp("2024-03-14 16:30", tz="Europe/Paris"),
        str(MOMENT),
    ],
)
def test_usual_spellings_give_one_time(cell):
    assert times(cell, None, "") == [MOMENT, None, None]


@settings(derandomize=True, database=None, deadline=None, max_examples=60)
@given(
    st.lists(st.datetimes(datetime(1990, 1, 1), datetime(2060, 1, 1)), min_size=1, max_size=3),
    st.sampled_from(["%d/%m/%Y %H:%M", "%m/%d/%Y %I:%M %p", "%d.%m.%y %H:%M", "%y-%m-%d %H:%M"]),
)
def test_dates_are_read_rightly_or_not_at_all(moments, date_format):
    cells = [moment.strftime(date_format) for moment in moments]
    right = [moment.replace(second=0, microsecond=0, tzinfo=UTC).timestamp() for moment in moments]
    assert times(*cells, date_format=date_format) == right
    assert times(*cells, date_format=date_format.split()[0]) == right
    try:
        assert times(*cells) == right
    except UserError as error:
        assert "may be" in str(error)


def test_minutes_after_a_hyphen_are_no_time_zone():
    assert times("2024-03-14_15-10", "2024-03-14T14-20") == [MOMENT - 20 * 60, MOMENT - 70 * 60]


def test_one_date_settles_the_order_for_its_column():
    april, march = (datetime(2024, *day, tzinfo=UTC).timestamp() for day in ((4, 3), (3, 4)))
    assert times("03/04/2024", "14/04/2024")[0] == april
    assert times("03/04/2024", "04/14/2024")[0] == march


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (("01/01/2024", "03/04/2024"), "row 1.*2024-04-03 or 2024-03-04.*--date_format"),
        (("14/03/2024", "15/03/2024", "03/16/2024"), "row 2.*not written like the others"),
        (("2024-03-14 09:00Z", "2024-03-14 10:00"), "row 1.*no zone"),
        ((datetime(2024, 1, 3), "14/03/2024"), "row 1.*swapped"),
        (("2024-03-14", "12"), "row 1.*not a time"),
        (("2024-02-30",), "row 0.*not a time"),
        (("2024-03-14 25:00",), "row 0.*not a time"),
    ],
)
def test_a_doubtful_time_is_refused_with_its_row(cells, message):
    with pytest.raises(UserError, match=message):
        times(*cells)
