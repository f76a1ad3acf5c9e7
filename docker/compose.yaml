# A whole farm on one machine, which workers on other machines can join. See docs/farms.md.
name: swarm

x-swarm: &swarm
  image: swarm:local
  pull_policy: never
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-settings: &settings
  SWARM_URL: http://coordinator:8470
  SWARM_TOKEN: ${SWARM_TOKEN:?put the admin's token in docker/.env}
  SWARM_REDIS_URL: redis://:${REDIS_PASSWORD:?put a password for Redis in docker/.env}@redis:6379/0

services:
  redis:
    image: redis:7
    user: redis
    restart: unless-stopped
    command:
      - redis-server
      - --requirepass
      - ${REDIS_PASSWORD}
      - --appendonly
      - "yes"
      - --save
      - ""
      - --maxmemory-policy
      - noeviction
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD}
    healthcheck:
      test: ["CMD-SHELL", "redis-cli ping | grep -q PONG"]
      interval: 5s
      retries: 60
    ports: ["${BIND_ADDRESS:-127.0.0.1}:6379:6379"]
    volumes: ["redis:/data"]

  coordinator:
    <<: *swarm
    build: {context: .., dockerfile: docker/Dockerfile}
    command: [serve]
    environment:
      <<: *settings
      SWARM_FLOWER_URL: ${SWARM_FLOWER_URL:-http://${BIND_ADDRESS:-127.0.0.1}:5555}
    env_file: [{path: coordinator.env, required: false}]
    depends_on: {redis: {condition: service_healthy}}
    healthcheck:
      test: [CMD, curl, --fail, --silent, "http://127.0.0.1:8470/health"]
      interval: 5s
      retries: 12
    ports: ["${BIND_ADDRESS:-127.0.0.1}:8470:8470"]
    volumes: ["coordinator:/var/lib/swarm"]

  worker:
    <<: *swarm
    command: [worker]
    environment: *settings
    env_file: [{path: worker.env, required: false}]
    depends_on: [coordinator]
    # Time for running tasks to finish. What is cut off after that runs again elsewhere.
    stop_grace_period: 10m

  flower:
    <<: *swarm
    command: [flower]
    environment: *settings
    depends_on: {redis: {condition: service_healthy}}
    ports: ["${BIND_ADDRESS:-127.0.0.1}:5555:5555"]

volumes:
  coordinator:
  redis:
