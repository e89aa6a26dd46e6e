from mglasso import progress


def test_a_bar_appears_only_once_the_work_is_slow_and_no_step_is_lost(monkeypatch, capsys):
    assert list(progress.progress(range(5), "Quick")) == [0, 1, 2, 3, 4]
    assert not capsys.readouterr().err
    monkeypatch.setattr(progress, "monotonic", iter(range(0, 99, 2)).__next__)
    assert list(progress.progress(range(5), "Slow")) == [0, 1, 2, 3, 4]
    assert "2/5" in capsys.readouterr().err
