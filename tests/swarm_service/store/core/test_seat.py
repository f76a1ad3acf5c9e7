import pytest

from swarm_service.errors import Unavailable
from swarm_service.store.seat import Seat
from verifiers.errors import BadInput


def test_a_second_coordinator_gets_neither_the_folder_nor_the_database(redis, tmp_path_factory):
    home = tmp_path_factory.mktemp("first")
    Seat(redis, home).take()
    with pytest.raises(BadInput, match="another coordinator already runs"):
        Seat(redis, home)
    with pytest.raises(Unavailable, match="another coordinator uses this Redis"):
        Seat(redis, tmp_path_factory.mktemp("second")).take()


def test_a_redis_that_may_evict_is_refused(redis, tmp_path):
    redis.config_set("maxmemory", "1gb", "maxmemory-policy", "allkeys-lru")
    try:
        with pytest.raises(Unavailable, match="noeviction"):
            Seat(redis, tmp_path).take()
    finally:
        redis.config_set("maxmemory", "0")
