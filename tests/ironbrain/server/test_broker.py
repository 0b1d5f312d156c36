from concurrent.futures import ThreadPoolExecutor

import pytest
from kombu import Connection


@pytest.fixture
def connect(tmp_path):
    options = {"path": str(tmp_path / "broker.sqlite3")}
    return lambda: Connection(transport="ironbrain.server.broker:Transport", transport_options=options)


def publish(connect, queue, values):
    with connect() as connection:
        for value in values:
            connection.Producer().publish({"value": value}, routing_key=queue)


def take_all(connect, queue):
    with connect() as connection:
        messages = iter(lambda: connection.default_channel.basic_get(queue, no_ack=True), None)
        return [message.payload["value"] for message in messages]


def test_messages_wait_in_order_and_in_their_own_queue(connect):
    publish(connect, "actions", [1, 2, 3])
    publish(connect, "background", [4])
    assert take_all(connect, "actions") == [1, 2, 3]
    assert take_all(connect, "actions") == []
    assert take_all(connect, "background") == [4]


def test_each_message_is_delivered_once_among_many_writers_and_readers(connect):
    with ThreadPoolExecutor(8) as pool:
        writers = [pool.submit(publish, connect, "actions", range(n, 400, 4)) for n in range(4)]
        readers = [pool.submit(take_all, connect, "actions") for _ in range(8)]
    assert [writer.result() for writer in writers] == [None] * 4
    taken = [value for reader in readers for value in reader.result()] + take_all(connect, "actions")
    assert sorted(taken) == list(range(400))


def test_a_message_that_was_never_acknowledged_comes_back(connect):
    publish(connect, "actions", [1])
    with connect() as connection:
        assert connection.default_channel.basic_get("actions").payload == {"value": 1}
    assert take_all(connect, "actions") == [1]
