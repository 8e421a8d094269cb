import pytest

from pagergym.systems.monitoring import Prometheus, Recording, RulesError, Series

RULES = "groups:\n- name: a\n  rules:\n  - {alert: Down, expr: %s, for: 2m}\n"
UP = Recording([Series.of("up", {"job": "a"}, [1, 0, 0, 0, 0, None, 0, 1])], minutes=8)


def test_firing_gives_each_minute_of_each_alert():
    fired = Prometheus().firing(RULES % "up == 0", UP)
    assert [(labels["alertname"], labels["job"], minute) for labels, minute in fired] == [
        ("Down", "a", 3),
        ("Down", "a", 4),
    ]


def test_a_bad_file_is_refused_with_promtools_reason():
    with pytest.raises(RulesError, match="unclosed left parenthesis"):
        Prometheus().firing(RULES % "sum(up", UP)
