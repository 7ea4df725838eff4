import sys

import pytest

from similarities.runtime import progress


@pytest.fixture
def shown(monkeypatch, capsys):
    def run(terminal, line_seconds):
        monkeypatch.setattr(progress, "DELAY_SECONDS", -1)
        monkeypatch.setattr(progress, "LINE_SECONDS", line_seconds)
        monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
        monkeypatch.delitem(sys.modules, "ipykernel", raising=False)
        with progress.Progress("Search", 3, "folds") as counter:
            for _ in range(3):
                counter.advance()
        return capsys.readouterr().err

    return run


def test_a_log_gets_whole_lines_or_nothing(shown):
    assert shown(terminal=False, line_seconds=60) == ""
    first, second, rest = shown(terminal=False, line_seconds=-1).split("\n")
    assert first.startswith("Search") and "1/3" in first and "2/3" in second and rest == ""
    assert (first + second).isprintable()


def test_a_terminal_gets_a_bar_that_is_wiped_at_the_end(shown):
    text = shown(terminal=True, line_seconds=60)
    assert "1/3" in text and text.endswith(" \r") and "\n" not in text
