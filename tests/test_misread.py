"""The shared files that were once read wrongly, and the real ones in `ponca`."""

import zipfile

import pytest

from tests.conftest import Bridge
from tests.references import case
from tests.sending import NOON, Site, accounted, sensor


@pytest.fixture
def sent(api, cases):
    def send(name, sensors=None, **params):
        site = Site(api, sensors) if sensors else Site(api)
        return site, site.upload((cases / "misread" / name).read_bytes(), name, **params)

    return send


@pytest.mark.parametrize(
    ("name", "right"),
    [
        ("one_comma.csv", {"A": [60.712, 59.232, 60.104], "B": [40.712, 41.5, 39.232]}),
        ("text_cell.xlsx", {"A": [1.234, 2.125], "B": [2.5, 3]}),
        ("stale_dimension.xlsx", {"A": list(range(10)), "B": [1] * 10}),
        ("long_autumn.csv", {"A": [1, 2, 3, 4, 5, 6], "B": [1, 2, 3, 4, 5, 6]}),
        ("two_headers.csv", {"E1": [1, 1], "E2": [100, 100]}),
        ("dot_path.zip", {"E1": [1]}),
    ],
)
def test_every_value_is_right(sent, name, right):
    site, receipt = sent(name)
    assert (site.columns(), receipt["rejected"]) == (right, [])


def test_only_the_broken_row_loses_anything(sent):
    site, receipt = sent("stray_quote.csv")
    assert site.columns() == {"A": [2.5, 3.5], "B": [3, 4]}
    assert ([each["row"] for each in receipt["rejected"]], accounted(receipt)) == ([2], 6)
    site, receipt = sent("power_cut.dat")
    assert [each["row"] for each in receipt["rejected"]] == [15, 65]
    assert (receipt["rejected_values"], set(site.columns()["B8 [microstrain]"])) == (6, {40.1})
    assert (accounted(receipt), len(site.times())) == (300, 98)


def test_elapsed_seconds(sent):
    site, _ = sent("elapsed.csv", start=NOON)
    assert site.values() == {(f"{NOON[:-1]}.0{k}0000Z", "E1"): k for k in (1, 2)}


def test_a_spare_channel_and_a_file_cut_short(sent):
    site, receipt = sent("spare_channel.tdms")
    assert (receipt["undeclared"], receipt["recordings"]) == (["spare"], [])
    site.describe([sensor("E3", channel="spare")])
    assert len(site.columns()["E3"]) == 100
    site, receipt = sent("cut_short.tdms")
    assert [len(each) for each in site.columns().values()] == [200, 149]
    assert "cut short" in receipt["warnings"][0]


def test_bdi_runs_count_from_the_time_in_their_names(api, cases):
    bridge, runs = Bridge(api, case("ponca")), cases / "ponca" / "runs.zip"
    with zipfile.ZipFile(runs) as archive:
        files = [archive.read(name) for name in archive.namelist() if "SHEET2" in name]
    receipt = bridge.upload(runs.read_bytes())
    assert (receipt["stored"], receipt["rejected"]) == (
        sum(f.count(b"\n") - 1 for f in files) * 32,
        [],
    )
    first = bridge.call("GET", "/readings", params={"limit": 1})["readings"][0]
    assert (first["time"], first["values"]["B7030"]) == ("2019-07-25T15:26:07.010000Z", 0.00402634)
    again = bridge.upload(files[0], start="2019-07-25T10:26:07-05:00")
    assert (again["stored"], again["duplicates"]) == (0, 2625 * 32)
