coordinator: swarm serve
worker: swarm worker
flower: swarm flower
