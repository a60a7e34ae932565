import pytest

from jigwork.pool.line import Exchange, Line


def test_a_line_needs_the_token_and_fails_when_its_exchange_closes():
    heard = []
    exchange = Exchange(lambda request: heard.append(request) or len(request))
    assert exchange.address.host == "127.0.0.1"
    for wrong in ({"token": bytes(32)}, {"countersign": bytes(32)}):
        with pytest.raises(OSError, match="not accepted"):
            Line(exchange.address._replace(**wrong))
    line = Line(exchange.address)
    assert [line.ask(request) for request in ("a", bytes(5_000_000))] == [1, 5_000_000]
    exchange.close()
    with pytest.raises(OSError):
        line.ask("late")
    line.close()
    assert len(heard) == 2
