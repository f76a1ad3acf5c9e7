from tests.support.redis_server import redis, redis_socket  # noqa: F401
