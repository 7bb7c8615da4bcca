from benchmarks.report import LIMITS, Report


def test_a_ratio_is_of_medians_and_what_passes_its_limit_is_named():
    report = Report(memory={"backup": 120, "import": 301})
    for name in LIMITS:
        report.compare(name, [0.001], [0.1])
    report.compare("inbox", [0.02, 0.03, 9], [0.01, 0.015, 0.016])
    report.compare("search", [0.01], [0.01])
    report.take_worst("page_at_10x", among=["search", "inbox"])

    figures = report.as_json()

    assert figures["ratios"] == dict.fromkeys(LIMITS, 0.01) | {"page_at_10x": 2}
    assert figures["pairs"]["inbox"]["measured"]["median"] == 30
    assert list(report.lines())[-1] == "Over the limit: page_at_10x, import."
