import re

from nextcast.models.evaluation.page import as_html
from nextcast.models.evaluation.report import Chart, Section, Series, Table
from nextcast.models.evaluation.terminal import print_report

NAME = "<script>x</script> [/bold] $a_^$ :smile:"
SECTIONS = [
    Section(
        NAME,
        NAME,
        [
            Table(NAME, [NAME, "b"], [[NAME, "1"]], NAME),
            Chart(NAME, NAME, NAME, [Series(NAME, [1, 2], [3, 4], [2, 3], [4, 5])]),
        ],
    )
]


def test_names_stay_text_in_a_page_that_loads_nothing():
    page = as_html(NAME, SECTIONS)
    assert "<script" not in page
    assert page[page.index("<svg") :].count("&lt;script&gt;x") == 3
    assert not re.search(r'(?:src|href)="[^#]', page)


def test_names_stay_text_in_the_terminal(capsys):
    print_report(SECTIONS)
    assert capsys.readouterr().out.count(NAME) == 6


def test_numbers_stay_whole_in_a_terminal_of_80_columns(capsys, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("COLUMNS", "80")
    row = ["Barzaiq and Loke (approximation)", *["12.3"] * 11]
    print_report([Section("", "", [Table("", ["method", *"abcdefghijk"], [row])])])
    output = capsys.readouterr().out
    assert output.count("12.3") == 11 and "(approximation)" in output
    assert row[0] not in output
