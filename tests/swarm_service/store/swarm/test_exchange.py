import time

from swarm_service.store import exchange
from swarm_service.store.exchange import RedisExchange
from verifiers.leads import Lead


def lead(data, kind="input", function="calc.py::clamp"):
    return Lead(kind=kind, source="", function=function, summary=f"clamp({data})", data=data)


def hear(end, count):
    heard, deadline = [], time.monotonic() + 30
    while len(heard) < count and time.monotonic() < deadline:
        heard += end.heard()
        time.sleep(0.002)
    return heard


def ends(redis, *names):
    return [RedisExchange(redis, "job", name) for name in names]


def test_a_late_member_hears_the_past_once_and_never_itself(redis):
    early, late = ends(redis, "mutation", "property")
    early.publish(lead(1))
    assert [(each.data, each.source) for each in late.heard()] == [(1, "mutation")]
    for end, data in (early, 1), (late, 2), (early, 3):
        end.publish(lead(data))
    assert [each.data for each in hear(late, 1)] == [3]
    assert [each.data for each in hear(early, 1)] == [2]
    assert not RedisExchange(redis, "another job", "property").heard()


def test_a_running_member_hears_by_pub_sub(redis):
    [listener] = ends(redis, "property")
    listener.heard()
    while not redis.publish(exchange.leads_key("job"), lead(7).model_dump_json()):
        time.sleep(0.002)
    assert [each.data for each in hear(listener, 1)] == [7]


def test_what_was_said_during_a_lost_connection_is_still_heard(redis):
    speaker, listener = ends(redis, "mutation", "property")
    listener.heard()
    while not redis.client_kill_filter(_type="pubsub"):
        time.sleep(0.002)
    speaker.publish(lead(1))
    assert [each.data for each in hear(listener, 1)] == [1]


def test_leads_are_masked_and_bounded_and_inputs_leave_room_for_the_rest(redis):
    token = "ghp_" + "a1B2c3D4e5" * 4
    speaker, listener = ends(redis, "property", "overfit")
    for data in (token, "x" * exchange.LARGEST_LEAD_BYTES, *range(1000)):
        speaker.publish(lead(data))
    speaker.publish(lead(-1, "counterexample"))
    heard = listener.heard()
    assert token not in heard[0].model_dump_json()
    assert (heard[1].data, heard[-1].kind) == (0, "counterexample")
    assert len(heard) <= exchange.MOST_LEADS_PER_MEMBER


def test_the_newest_counterexamples_are_kept_by_repository_and_function(redis):
    for number in range(30):
        end = RedisExchange(redis, f"job{number}", "property")
        end.publish(lead(number, "counterexample"))
        end.publish(lead(-number))
        exchange.keep_counterexamples(redis, f"job{number}", "shop", now=number)

    def heard(repository, function):
        earlier = exchange.kept_counterexamples(redis, repository, [function])
        return [each.data for each in RedisExchange(redis, "next", "property", earlier).heard()]

    assert heard("shop", "calc.py::clamp") == list(range(29, 9, -1))
    assert heard("shop", "calc.py::double") == heard("bank", "calc.py::clamp") == []
