# One image for the coordinator, the workers and Flower. Build it from the repository's root:
#   docker build --file docker/Dockerfile --tag swarm .
FROM python:3.11-slim-bookworm

# The compiler and Node.js are for the projects under test.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends \
        bubblewrap build-essential ca-certificates curl git nodejs npm openssh-client \
    && rm -rf /var/lib/apt/lists/*

COPY . /tmp/source
RUN python -m venv /opt/swarm \
    && /opt/swarm/bin/pip install --no-cache-dir --constraint /tmp/source/requirements.lock /tmp/source \
    && rm -rf /tmp/source

RUN useradd --create-home --uid 10001 swarm \
    && install --directory --owner swarm --group swarm --mode 700 /var/lib/swarm
USER 10001
WORKDIR /home/swarm

ENV PATH=/opt/swarm/bin:$PATH \
    SWARM_HOME=/var/lib/swarm \
    SWARM_LISTEN=0.0.0.0:8470 \
    SWARM_FLOWER_LISTEN=0.0.0.0:5555
VOLUME /var/lib/swarm
EXPOSE 8470 5555

ENTRYPOINT ["swarm"]
CMD ["worker"]
