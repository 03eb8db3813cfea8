"""`gfnn inspect` with its page, against the ten two-hop filters that it may cost."""

from gfnn_fast import filters, propagate
from gfnn_fast.datasets import standins
from gfnn_fast.report.page import render_page
from gfnn_fast.report.summary import inspect_data


def test_inspect(race):
    data = standins.dataset("reddit-paper")

    def inspect():
        found, summary = inspect_data(data)
        return render_page(summary, found)

    def ten_filters():
        for _ in range(10):
            propagate(data.graph, data.features, filters.low_pass(2))

    def check(page, _):
        assert "Verdict: low-pass" in page

    race(
        "gfnn inspect -o on reddit-paper",
        inspect,
        {"ten low_pass(2) calls": ten_filters},
        check=check,
        floor=1,
        rounds=3,
    )
